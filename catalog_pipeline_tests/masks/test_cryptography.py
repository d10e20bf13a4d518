import random

import numpy as np
import pyarrow as pa
import pytest
from cryptography.hazmat.primitives import ciphers
from cryptography.hazmat.primitives.ciphers.algorithms import AES
from cryptography.hazmat.primitives.cmac import CMAC

from catalog_pipeline.masks import MaskKey
from catalog_pipeline.masks.cipher import Cipher
from catalog_pipeline.masks.permutation import ff1, permute, permute_rows
from catalog_pipeline.model.errors import ConfigError

NIST_KEY = bytes.fromhex("2B7E151628AED2A6ABF7158809CF4F3CEF4359D8D580AA4F7F036D6F04FC6A94")
CIPHER = Cipher(NIST_KEY)


def cmac(data):
    mac = CMAC(AES(NIST_KEY))
    mac.update(data)
    return mac.finalize()


@pytest.mark.parametrize(
    ("key_bytes", "tweak", "expected"),
    [
        (16, b"", 2433477484),
        (16, b"9876543210", 6124200773),
        (24, b"", 2830668132),
        (24, b"9876543210", 2496655549),
        (32, b"", 6657667009),
        (32, b"9876543210", 1001623463),
    ],
)
def test_ff1_gives_the_decimal_samples_of_nist(key_bytes, tweak, expected):
    numbers = np.array([123456789], np.uint64)
    assert ff1(Cipher(NIST_KEY[:key_bytes]), numbers, 10, 10, tweak).tolist() == [expected]


def ff1_by_the_standard(number, radix, length, tweak):
    modulus = radix ** (length // 2)
    size = ((modulus - 1).bit_length() + 7) // 8
    head = bytes([1, 2, 1, *radix.to_bytes(3), 10, length // 2]) + length.to_bytes(4) + len(tweak).to_bytes(4)
    left, right = divmod(number, modulus)
    for turn in range(10):
        message = head + tweak + bytes(-(len(tweak) + size + 1) % 16) + bytes([turn]) + right.to_bytes(size)
        mac = ciphers.Cipher(AES(NIST_KEY), ciphers.modes.CBC(bytes(16))).encryptor().update(message)[-16:]
        left, right = right, (left + int.from_bytes(mac[:8])) % modulus
    return left * modulus + right


@pytest.mark.parametrize(("radix", "length"), [(1000, 2), (65536, 2), (257, 4), (65535, 4)])
def test_ff1_follows_the_standard_with_and_without_round_tables(radix, length):
    chance = random.Random(1)
    numbers = [0, radix**length - 1, *(chance.randrange(radix**length) for _ in range(20))]
    results = ff1(CIPHER, np.array(numbers, np.uint64), radix, length, b"tweak")
    assert results.tolist() == [ff1_by_the_standard(number, radix, length, b"tweak") for number in numbers]


def test_cmac_of_texts_equals_the_library():
    chance = random.Random(1)
    texts = ["".join(chance.choices("abcdef", k=size)) for size in [*range(70), 511, 512, 513, 5000]]
    chance.shuffle(texts)
    macs = CIPHER.of_texts(pa.array(["sliced away", *texts])[1:])
    assert [mac.tobytes() for mac in macs] == [cmac(text.encode()) for text in texts]


@pytest.mark.parametrize("words", [2, 6, 200])
def test_cmac_of_rows_equals_the_library(words):
    rows = np.arange(3 * words, dtype="<u8").reshape(3, words)
    assert [mac.tobytes() for mac in CIPHER.of_rows(rows.copy())] == [cmac(row.tobytes()) for row in rows]


@pytest.mark.parametrize("size", [2, 10, 999, 1_000_003])
def test_a_range_is_permuted(size):
    numbers = np.arange(50, 50 + size, dtype=np.uint64)
    results = permute(CIPHER, numbers, 50, 50 + size)
    assert (np.sort(results) == numbers).all()
    assert (results == numbers).sum() <= (5 if size > 10**6 else 0)


def test_wide_rows_do_not_collide():
    digits = np.zeros((26**3, 16), np.uint32)
    digits[:, :3] = np.indices((26, 26, 26)).reshape(3, -1).T
    results = permute_rows(CIPHER, digits, np.tile(np.array([26] * 5 + [1] * 11, np.uint32), (26**3, 1)))
    assert len(np.unique(results, axis=0)) == 26**3
    assert results.max(axis=0).tolist() == [25] * 5 + [0] * 11


def test_a_key_shows_only_its_id():
    key = MaskKey("s3cret-" * 5)
    assert "s3cret" not in repr(key)
    assert key.id != MaskKey("s3cret-" * 6).id
    assert len(key.derive("a")) == 32
    assert key.derive("a") != key.derive("b")


def test_a_short_key_is_refused():
    with pytest.raises(ConfigError, match="32 or more"):
        MaskKey("x" * 31)
