"""A schema as its author wrote it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Language(StrEnum):
    AVRO = "AVRO"
    JSON = "JSON"
    PROTOBUF = "PROTOBUF"
    XSD = "XSD"
    CBC = "CBC"
    NATIVE = "NATIVE"


@dataclass(frozen=True)
class Schema:
    language: Language
    text: str  # a Protobuf descriptor set is in base64; a native schema is the name of its type
    # What the text imports or refers to, by the name that it uses. Each may have references of its own.
    references: Mapping[str, "Schema"] = field(default_factory=dict)
    message: str | None = None  # which message or element is the root, where there are several
