import bz2
import gzip
import io
import lzma
import tarfile
from pathlib import Path

import pyarrow as pa
import pytest

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.sources.files.compression import compressed, decompressed
from catalog_pipeline_tests.support import copies, mask, run_command, write

TEXT = b"id,email\n" + b"".join(b"%d,person%d@example.org\n" % (n, n) for n in range(50))
PACK = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
UNPACK = {
    "gz": gzip.decompress,
    "bz2": bz2.decompress,
    "xz": lzma.decompress,
    "zst": lambda data: pa.input_stream(pa.py_buffer(data), "zstd").read(),
}
each_compression = pytest.mark.parametrize("suffix", PACK)


def read(data, suffix):
    with decompressed(io.BytesIO(data), f"a.{suffix}") as plain:
        return plain.read()


def test_copies_keep_their_compression_and_are_the_same_each_time():
    files = {f"people.csv.{suffix}": pack(TEXT[:99]) + pack(TEXT[99:]) for suffix, pack in PACK.items()}
    report = mask({"people.csv": TEXT, **files})
    mask({}, out="again")

    assert [each["name"] for each in report["datasets"]] == ["people"]
    for suffix, unpack in UNPACK.items():
        copy = Path(f"out/people.csv.{suffix}").read_bytes()
        assert unpack(copy) == Path("out/people.csv").read_bytes() != TEXT
        assert copy == Path(f"again/people.csv.{suffix}").read_bytes()


def test_the_short_suffixes_of_tar_files_are_read():
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        header = tarfile.TarInfo("people.csv")
        header.size = len(TEXT)
        tar.addfile(header, io.BytesIO(TEXT))
    names = {"a.tgz": "gz", "b.tbz2": "bz2", "c.txz": "xz", "d.tar.zst": "zst"}
    mask({name: PACK[suffix](archive.getvalue()) for name, suffix in names.items()})

    assert copies("out") == [*names]
    for name, suffix in names.items():
        with tarfile.open(fileobj=io.BytesIO(UNPACK[suffix](Path("out", name).read_bytes()))) as tar:
            assert b"person7@" not in tar.extractfile("people.csv").read()


def test_convert_reads_and_writes_them(capsys):
    write(".", {"a.jsonl.xz": lzma.compress(b'{"id":1}\n')})
    assert run_command(capsys, "convert", "a.jsonl.xz", "b.csv.bz2").code == 0
    assert bz2.decompress(Path("b.csv.bz2").read_bytes()).split() == [b"id", b"1"]


@each_compression
def test_padded_streams_are_read_and_can_be_rewound(suffix):
    long = TEXT * 500
    with decompressed(io.BytesIO((PACK[suffix](long) + bytes(8)) * 2), f"a.{suffix}") as plain:
        assert plain.read() == long * 2
        plain.seek(3)
        assert plain.read(5) == b"email"


@each_compression
def test_a_later_stream_that_is_cut_or_damaged_is_not_taken_for_the_end(suffix):
    whole = PACK[suffix](TEXT)
    for rest in (*(whole[:size] for size in (1, 5, len(whole) // 2, len(whole) - 1)), b"x" + whole[1:]):
        with pytest.raises(InputError, match="damaged or cut short"):
            read(whole + rest, suffix)


@each_compression
def test_all_streams_share_one_limit(suffix, monkeypatch):
    monkeypatch.setattr("catalog_pipeline.model.limits.UNPACKED_FLOOR", 1 << 20)
    with pytest.raises(InputError, match="unpacks to more than"):
        read(PACK[suffix](bytes(1 << 19)) * 4, suffix)


@each_compression
def test_an_empty_copy_is_a_valid_file(suffix):
    with compressed(out := io.BytesIO(), f"a.{suffix}"):
        pass
    assert out.getvalue()
    assert UNPACK[suffix](out.getvalue()) == b""
