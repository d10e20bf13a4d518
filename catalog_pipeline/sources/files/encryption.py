"""Decrypts OpenPGP files with a source's key, and encrypts their copies to a target's."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, closing
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.packing import compression_of, is_armoured
from catalog_pipeline.formats.streams import generated
from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.model.limits import MAX_UNPACKED_RATIO, TOO_DENSE, most_unpacked
from catalog_pipeline.sources.files.gnupg import BLOCK, Keyring, keyring

if TYPE_CHECKING:
    from catalog_pipeline.sources.files.spool import Spool

KEY_VARIABLE = "CATALOG_PIPELINE_PGP_KEY"
PASSPHRASE_VARIABLE = "CATALOG_PIPELINE_PGP_PASSPHRASE"
RECIPIENT_VARIABLE = "CATALOG_PIPELINE_PGP_RECIPIENT"

# A file is opened many times, so the latest stay decrypted.
_FEWEST_KEPT, _MOST_KEPT, _MOST_KEPT_BYTES = 2, 128, 1 << 30
_BAD_PASSPHRASE_CODES = (11, 19, 177)  # libgpg-error's: bad passphrase, bad session key, no passphrase


class Secret(NamedTuple):
    key: bytes = b""
    passphrase: str = ""  # of the key, or of a message that was encrypted with a passphrase alone

    def __repr__(self) -> str:
        return "Secret()"


class Decrypter:
    """Decrypts files into spools, so that no byte is read before its whole message has proved intact."""

    def __init__(self, secret: Callable[[], Secret] = Secret) -> None:
        self._secret = secret
        self._kept: dict[Hashable, Spool] = {}  # the least recently used is first

    def open(self, stored: Opener, name: str, stamp: str | None) -> AbstractContextManager[BinaryIO]:
        from catalog_pipeline.sources.files.spool import Spool

        if not (spool := self._kept.pop((name, stamp), None)):
            with stored() as stream, generated(partial(self._decrypted, stream, name)) as plain:
                spool = Spool(plain)
        if stamp is not None:
            self._kept[name, stamp] = spool
        kept = [*self._kept.items()]
        size = sum(each.size for _, each in kept)
        while len(kept) > _FEWEST_KEPT and (len(kept) > _MOST_KEPT or size > _MOST_KEPT_BYTES):
            key, oldest = kept.pop(0)
            self._kept.pop(key, None)
            size -= oldest.size
        return spool.open()

    def _decrypted(self, stream: BinaryIO, name: str) -> Iterator[bytes]:
        try:
            secret = self._secret()
        except ConfigError as error:
            raise _unusable(str(error)) from None
        if not any(secret):
            raise _unusable(f"it is encrypted: give its source a `pgp.key`, or set {KEY_VARIABLE}")
        read = size = 0
        # The compression of a message and that of the file in it share one limit.
        share = MAX_UNPACKED_RATIO // 4 if compression_of(name) else 1

        def counted() -> Iterator[bytes]:
            nonlocal read
            while block := stream.read(BLOCK):
                read += len(block)
                yield block

        with keyring(secret.passphrase) as ring:
            if secret.key and not (ring.add(secret.key) and _has_secret_key(ring)):
                raise _unusable("the key to decrypt with is no secret key: use `gpg --export-secret-keys`")
            with closing(ring.run(["--skip-verify", "--decrypt"], counted())) as blocks:
                for block in blocks:
                    if (size := size + len(block)) * share > most_unpacked(read):
                        raise InputError(f"the message {TOO_DENSE}")
                    yield block
            if ring.has_failed or "DECRYPTION_OKAY" not in ring.status or "DECRYPTION_FAILED" in ring.status:
                raise _failure(ring.status)


class Recipient:
    """The public keys to which a target's copies of encrypted files are encrypted."""

    def __init__(self, key: Callable[[], bytes]) -> None:
        self._read = key

    @cached_property
    def id(self) -> str:
        return sha256(self._key).hexdigest()[:16]

    def encrypt(self, staged: Path, name: str) -> None:
        """Replace a staged copy by its encryption, which is armoured if its name says so."""
        with keyring() as ring, staged.open("rb") as plain:
            if not (fingerprints := ring.add(self._key)):
                raise _unusable("the key to encrypt to is no OpenPGP key: use `gpg --export`")
            arguments = [word for each in fingerprints for word in ("--recipient", each)]
            arguments += ["--armor"] * is_armoured(name)
            arguments += ["--compress-algo", "none"] * bool(compression_of(name))
            staged.unlink()
            with staged.open("wb") as out:
                out.writelines(ring.run([*arguments, "--encrypt"], iter(partial(plain.read, BLOCK), b"")))
            if ring.has_failed or "END_ENCRYPTION" not in ring.status:
                raise _unusable("the key to encrypt to has expired, is revoked, or is only for signing")

    @cached_property
    def _key(self) -> bytes:
        return self._read()


def _has_secret_key(ring: Keyring) -> bool:
    return any(int(line.split()[0]) & 16 for line in ring.status["IMPORT_OK"])


def _unusable(message: str) -> InputError:
    """Return an error for which the file is not to blame, so that it is tried again."""
    return InputError(message, transient=True)


def _failure(status: dict[str, list[str]]) -> InputError:
    if "BEGIN_DECRYPTION" not in status and "ENC_TO" not in status:
        return InputError("it is no encrypted OpenPGP message, or is damaged")
    codes = {word for line in status.get("ERROR", ()) for word in line.replace("_", " ").split()}
    if any(code.isdigit() and int(code) & 0xFFFF in _BAD_PASSPHRASE_CODES for code in codes):
        return _unusable(
            f"the passphrase is wrong or missing: give `pgp.passphrase`, or {PASSPHRASE_VARIABLE}"
        )
    wanted = [line.split()[0] for line in status.get("ENC_TO", ())]
    if wanted and len(status.get("NO_SECKEY", ())) == len(wanted) and "DECRYPTION_INFO" not in status:
        return _unusable(f"it is encrypted to the key {' or '.join(wanted[:5])}, and not to the source's")
    return InputError(
        "the message fails its integrity check, or has none: it is damaged, cut short or altered"
    )
