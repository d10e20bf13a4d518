"""The built-in formats. A reader or codec is imported when a file needs it."""

import pkgutil
import posixpath
from collections.abc import Mapping

from catalog_pipeline.formats.base import Reader
from catalog_pipeline.formats.codec import Codec

RAW = "raw"

_READERS = {
    "csv": "csv.reader:CsvReader",
    "json": "json.reader:JsonReader",
    "jsonl": "json.lines:JsonLinesReader",
    "xml": "xml.reader:XmlReader",
    "avro": "avro.reader:AvroReader",
    "parquet": "parquet.reader:ParquetReader",
    "protobuf": "protobuf.reader:ProtobufReader",
    "cbor": "cbor:CborReader",
    "msgpack": "msgpack:MessagePackReader",
    "cbc": "cbc.reader:CbcReader",
}
_CODECS = {
    "avro": "avro.codec:AvroCodec",
    "cbc": "cbc.codec:CbcCodec",
    "cbor": "cbor:CborCodec",
    "csv": "csv.codec:CsvCodec",
    "json": "json.codec:JsonCodec",
    "jsonl": "json.codec:JsonLinesCodec",
    "msgpack": "msgpack:MessagePackCodec",
    "native": "native:NativeCodec",
    "parquet": "parquet.codec:ParquetCodec",
    "protobuf": "protobuf.codec:ProtobufCodec",
    "raw": "raw:RawCodec",
    "xml": "xml.codec:XmlCodec",
}
EVENT_FORMATS = tuple(_CODECS)
FORMATS = tuple(_READERS)
SUFFIXES = {
    **{f".{name}": name for name in FORMATS},
    ".tsv": "csv",
    ".tab": "csv",
    ".psv": "csv",
    ".ndjson": "jsonl",
    ".pq": "parquet",
    ".pb": "protobuf",
    ".mpk": "msgpack",
}

# Parts of a name that tell how the file is packed: `.csv.gz`, `.snappy.parquet`, `.schema.json`.
_QUALIFIERS = (".gz", ".snappy", ".zstd", ".lz4", ".schema")


def reader_class(name: str) -> type[Reader]:
    found: type[Reader] = pkgutil.resolve_name(f"{__package__}.{_READERS[name]}")
    return found


def codec_class(name: str) -> type[Codec]:
    found: type[Codec] = pkgutil.resolve_name(f"{__package__}.{_CODECS[name]}")
    return found


def split_name(name: str) -> tuple[str, str]:
    """A file's name as its stem and all of its suffixes."""
    stem = posixpath.splitext(name[:-3] if name.lower().endswith(".gz") else name)[0]
    if stem.lower().endswith(_QUALIFIERS):
        stem = posixpath.splitext(stem)[0]
    return stem, name[len(stem) :]


def suffix_of(path: str) -> str:
    return posixpath.splitext(path.lower().removesuffix(".gz"))[1]


def format_of(path: str, extra_suffixes: Mapping[str, str]) -> str | None:
    suffix = suffix_of(path)
    return extra_suffixes.get(suffix) or SUFFIXES.get(suffix)
