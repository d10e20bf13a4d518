"""Decodes and encodes Avro records without losing anything, and shows them as a chunk.

fastavro converts logical types and forgets which branch of a union a value took. So it is given another
schema with the same encoding: no logical types, and each branch inside a record of its own, since a record
adds no bytes and fastavro does report and obey a record's name.
"""

import io
import itertools
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from catalog_pipeline.formats.avro.container import encode_long
from catalog_pipeline.formats.avro.decoder import Decoder
from catalog_pipeline.formats.avro.scalars import avro_scalar
from catalog_pipeline.formats.tree.chunk import Place, TreeChunk
from catalog_pipeline.formats.tree.layout import folds
from catalog_pipeline.formats.tree.scalars import Scalar, python_scalar
from catalog_pipeline.formats.tree.slots import Keys, Slots, Values
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import TOO_DEEP
from catalog_pipeline.model.paths import KEY, VALUE, FieldPath
from catalog_pipeline.schemas.avro import AvroType, avro_fields, parse_avro

MISFIT = "the file is damaged: a block does not fit the schema"
_CONTAINERS = ("record", "array", "map", "union")
_BRANCH = "branch"  # the one field of the record around a branch


class Coder:
    """Turns the data of a block into values and back."""

    def __init__(self, schema: Any) -> None:
        import fastavro

        self.root = parse_avro(schema)
        self.fields = avro_fields(schema)
        self.folds = folds(self.fields)
        self.paths = {field.path for field in self.fields}
        self.leaves = {field.path: field.type for field in self.fields if field.is_leaf}
        self.branches: dict[str, AvroType] = {}  # by the name that fastavro reports
        self.narrowed: dict[AvroType, AvroType] = {}  # enums, with only the symbols that a mask may give
        self.walker = Decoder(self.root)
        self.has_free_values = False  # that take no bytes, so that a few bytes may stand for any number
        self._names: dict[AvroType, str] = {}
        self._numbers = itertools.count()
        # A block is encoded as the items of an array are, so one call does all of it.
        block = {
            "type": "record",
            "name": "Block",
            "fields": [{"name": "items", "type": self._array(self.root)}],
        }
        try:
            self._schema = fastavro.parse_schema(block)
        except fastavro.schema.SchemaParseException:
            raise InputError("not a valid Avro schema: an enum's symbols are not distinct names") from None
        self._write = fastavro.schemaless_writer
        self._read: Any = fastavro.schemaless_reader
        if self.folds:
            # Records may nest without end. That crashes the compiled reader; this one raises.
            from fastavro._read_py import schemaless_reader

            self._read = schemaless_reader

    def decode(self, count: int, data: bytes) -> list[Any]:
        stream = io.BytesIO(encode_long(count) + data + encode_long(0))
        try:
            values: list[Any] = self._read(stream, self._schema, return_record_name=True)["items"]
        except RecursionError:
            raise InputError(TOO_DEEP) from None
        except UnicodeError:
            raise InputError("a string is not valid UTF-8") from None
        except (EOFError, LookupError, ValueError, OverflowError, TypeError, MemoryError):
            values = []
        if len(values) != count or stream.read(1):
            raise InputError(MISFIT)
        return values

    def encode(self, values: list[Any]) -> bytes:
        stream = io.BytesIO()
        self._write(stream, self._schema, {"items": values})
        return stream.getvalue()[len(encode_long(len(values))) : -1]

    def child(self, path: FieldPath, name: str) -> FieldPath:
        """Return the path of a member. Below a recursive type, it is that of the outermost one."""
        if (*path, name) not in self.paths:
            path = self.folds.get(path, path)
        return (*path, name)

    def avoid_symbols(self, enum: AvroType, hidden: Collection[str]) -> None:
        """Make masked values take one of the enum's other symbols, if it has any."""
        if shown := [symbol for symbol in enum.definition["symbols"] if symbol not in hidden]:
            self.narrowed[enum] = AvroType("enum", enum.definition | {"symbols": shown})

    def _array(self, items: AvroType) -> dict[str, Any]:
        self.has_free_values |= _is_free(items)
        return {"type": "array", "items": self._plain(items)}

    def _plain(self, avro: AvroType) -> Any:
        if avro in self._names:
            return self._names[avro]
        if avro.kind == "union":
            return [
                self._plain(each) if _nullable_scalar(avro) else self._branch(each) for each in avro.inner
            ]
        if avro.kind == "array":
            return self._array(avro.inner[0])
        if avro.kind == "map":
            return {"type": "map", "values": self._plain(avro.inner[0])}
        if avro.kind not in ("record", "enum", "fixed"):
            return avro.kind
        # Enums and fixed are defined anew at each use: fastavro would take a mere name for a record's.
        name = f"Type{next(self._numbers)}"
        if avro.kind == "enum":
            return {"type": "enum", "name": name, "symbols": avro.definition["symbols"]}
        if avro.kind == "fixed":
            return {"type": "fixed", "name": name, "size": avro.definition["size"]}
        self._names[avro] = name
        self.branches[name] = avro
        self.has_free_values |= any(map(_is_free, avro.fields.values()))
        fields = [{"name": key, "type": self._plain(each)} for key, each in avro.fields.items()]
        return {"type": "record", "name": name, "fields": fields}

    def _branch(self, avro: AvroType) -> Any:
        if avro.kind in ("null", "record"):
            return self._plain(avro)
        name = f"Type{next(self._numbers)}"
        self.branches[name] = avro
        return {"type": "record", "name": name, "fields": [{"name": _BRANCH, "type": self._plain(avro)}]}


def _is_free(avro: AvroType) -> bool:
    is_empty = (avro.kind == "record" and not avro.fields) or avro.definition.get("size") == 0
    return is_empty or avro.kind == "null"


def _nullable_scalar(union: AvroType) -> AvroType | None:
    """The one branch beside null, if it is a scalar: the common union, whose values show their branch."""
    others = [each for each in union.inner if each.kind != "null"]
    return others[0] if len(others) == 1 and others[0].kind not in _CONTAINERS else None


class AvroChunk(TreeChunk):
    def __init__(self, values: list[Any], block_ends: list[int], coder: Coder) -> None:
        super().__init__(values)
        self.block_ends = block_ends  # after how many of these records the original's blocks end
        self._coder = coder
        pending = [(coder.root, Place(), Slots.of(values))]
        while pending:
            avro, place, slots = pending.pop()
            if slots.values:
                pending += reversed(list(self._descend(avro, place, slots)))

    def leaves(self) -> Mapping[FieldPath, Leaf]:
        """The schema gives the types, even of a column that holds only nulls here."""
        types = self._coder.leaves
        return {
            path: Leaf(types.get(path, leaf.type), leaf.repeated) for path, leaf in super().leaves().items()
        }

    def _descend(self, avro: AvroType, place: Place, slots: Slots) -> Iterator[tuple[AvroType, Place, Slots]]:
        """Add slots that are leaves to their column; of others, give what they hold."""
        if avro.kind == "record":
            for (name, member), held in zip(avro.fields.items(), slots.transposed(), strict=True):
                yield member, place.below(self._coder.child(place.path, name)), held
        elif avro.kind == "array":
            yield avro.inner[0], place.below(place.path, True), slots.items()
        elif avro.kind == "map":
            if (entries := slots.entries()).values:
                self.add(place.below(self._coder.child(place.path, KEY), True), Keys(entries, python_scalar))
                yield avro.inner[0], place.below(self._coder.child(place.path, VALUE), True), entries
        elif avro.kind == "union":
            yield from self._branches(avro, place, slots)
        elif avro.kind != "null" or (place.path or (VALUE,)) in self._coder.leaves:
            slots.types = {type(slots.values[0])}  # the schema spares us a look at each
            self.add(place, Values(slots, lambda _: self._scalar(avro)))

    def _branches(
        self, union: AvroType, place: Place, slots: Slots
    ) -> Iterator[tuple[AvroType, Place, Slots]]:
        if only := _nullable_scalar(union):
            self.add(place, Values(slots, lambda _: self._scalar(only)))
            return
        taken: dict[str, list[Any]] = {}
        for name, value in filter(None, slots.values):
            taken.setdefault(name, []).append(value)
        for name, values in taken.items():
            branch, records = self._coder.branches[name], Slots.of(values)
            yield branch, place, records if branch.kind == "record" else records.member(_BRANCH)
        yield AvroType("null"), place, slots.of_types({type(None)})

    def _scalar(self, avro: AvroType) -> Scalar:
        return avro_scalar(self._coder.narrowed.get(avro, avro))
