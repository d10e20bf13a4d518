"""The built-in formats. A reader is imported when a file needs it."""

import pkgutil
import posixpath
from collections.abc import Mapping

from catalog_pipeline.formats.base import Reader

_READERS = {
    "csv": "csv.reader:CsvReader",
    "json": "json.reader:JsonReader",
    "jsonl": "json.lines:JsonLinesReader",
    "xml": "xml.reader:XmlReader",
    "avro": "avro.reader:AvroReader",
    "parquet": "parquet.reader:ParquetReader",
}
FORMATS = tuple(_READERS)
SUFFIXES = {
    **{f".{name}": name for name in FORMATS},
    ".tsv": "csv",
    ".tab": "csv",
    ".psv": "csv",
    ".ndjson": "jsonl",
    ".pq": "parquet",
}

# Parts of a name that tell how the file is packed: `.csv.gz`, `.snappy.parquet`, `.schema.json`.
_QUALIFIERS = (".gz", ".snappy", ".zstd", ".lz4", ".schema")


def reader_class(name: str) -> type[Reader]:
    found: type[Reader] = pkgutil.resolve_name(f"{__package__}.{_READERS[name]}")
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
