"""The comments and options of a schema's declarations, as JSON."""

import base64
import math
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from catalog_pipeline.schemas.protobuf.descriptors import Compiled, FieldDescriptor, pool_of
from catalog_pipeline.schemas.protobuf.protoc import compile_files, invalid

_Place = tuple[int, ...]  # of a declaration, as a file's source information gives it

_IMPLICIT = re.compile(rb"(field_presence\s*[=:]\s*)IMPLICIT")


class Annotations:
    """The comments and options of a schema, looked up by file name and a declaration's full name."""

    def __init__(self, schema: Compiled) -> None:
        files, self._pool = list(schema.files.values()), schema.pool
        if (sources := _with_presence(schema)) != schema.sources:
            files = compile_files(sources)
            self._pool = pool_of(files)
        self._files = {file.name: file for file in files}
        self._indexes: dict[str, dict[str, tuple[Any, Any]]] = {}

    def doc(self, file: str, name: str) -> str | None:
        _, source = self._index(file)[name]
        comment = source and (source.leading_comments or source.trailing_comments)
        # The comment of `/** … */` begins with the second star.
        return (
            textwrap.dedent(comment.removeprefix("*")).strip() or None if isinstance(comment, str) else None
        )

    def options(self, file: str, name: str) -> list[tuple[FieldDescriptor, Any]]:
        """Return each option that a declaration sets, with its value."""
        options = self._index(file)[name][0].options
        if not (raw := options.SerializeToString()):
            return []
        try:
            # Only the schema's own pool knows its custom options.
            known = self._pool.FindMessageTypeByName(options.DESCRIPTOR.full_name)
            options = GetMessageClass(known).FromString(raw)
        except KeyError:
            pass
        except DecodeError:
            raise invalid(f"the options of {name} are damaged") from None
        return [(field, _json(field, value)) for field, value in options.ListFields()]

    def _index(self, name: str) -> dict[str, tuple[Any, Any]]:
        if name not in self._indexes:
            self._indexes[name] = _index(self._files[name])
        return self._indexes[name]


def _index(file: FileDescriptorProto) -> dict[str, tuple[Any, Any]]:
    """Return each declaration by name, with its position in the text if that is known."""
    sources = {tuple(each.path): each for each in file.source_code_info.location}
    found = {name: (each, sources.get(place)) for name, each, place in _declarations(file, file.package, ())}
    return {**found, file.name: (file, None)}


def _declarations(holder: Any, scope: str, above: _Place) -> Iterator[tuple[str, Any, _Place]]:
    for part, held in holder.ListFields():
        if part.name in ("message_type", "nested_type", "enum_type", "field", "oneof_decl"):
            for index, each in enumerate(held):
                name, place = f"{scope}.{each.name}".removeprefix("."), (*above, part.number, index)
                yield name, each, place
                yield from _declarations(each, name, place)


def _with_presence(schema: Compiled) -> dict[str, bytes]:
    """Return the sources with `optional` on the fields of options, or protoc would drop `{pii: false}`."""
    sources = dict(schema.sources)
    lacking: dict[str, list[str]] = {}
    for message in map(schema.pool.FindMessageTypeByName, schema.option_types if sources else ()):
        for field in message.fields:
            if not (field.has_presence or field.is_repeated or message.GetOptions().map_entry):
                lacking.setdefault(message.file.name, []).append(field.full_name)
    for file, names in lacking.items():
        if schema.files[file].syntax != "proto3":
            sources[file] = _IMPLICIT.sub(rb"\1EXPLICIT", sources[file])
            continue
        lines, index = sources[file].split(b"\n"), _index(schema.files[file])
        for line, column in sorted((index[name][1].span[:2] for name in names), reverse=True):
            at = _offset(lines[line], column)
            lines[line] = lines[line][:at] + b"optional " + lines[line][at:]
        sources[file] = b"\n".join(lines)
    return sources


def _offset(line: bytes, column: int) -> int:
    """Convert protoc's column, in which a tab reaches the next multiple of eight, to a byte offset."""
    offset = reached = 0
    for piece in line.split(b"\t"):
        if column <= reached + len(piece):
            break
        offset, reached = offset + len(piece) + 1, (reached + len(piece)) // 8 * 8 + 8
    return offset + column - reached


def _json(field: FieldDescriptor, value: Any) -> Any:
    if field.message_type and field.message_type.GetOptions().map_entry:
        of_values = field.message_type.fields_by_name["value"]
        return {str(key): _single(of_values, value[key]) for key in sorted(value)}
    return [_single(field, each) for each in value] if field.is_repeated else _single(field, value)


def _single(field: FieldDescriptor, value: Any) -> Any:
    if field.message_type:
        members = {member.name: _json(member, held) for member, held in value.ListFields()}
        if field.message_type.file.name == "google/protobuf/wrappers.proto":
            return members.get("value", _single(field.message_type.fields[0], value.value))
        return members
    if field.enum_type and value in field.enum_type.values_by_number:
        return field.enum_type.values_by_number[value].name
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, float):
        number = float(f"{value:.7g}") if field.type == field.TYPE_FLOAT else value
        return number if math.isfinite(number) else str(number)
    return value
