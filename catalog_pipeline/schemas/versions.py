"""What the versions of one schema declare together, since a topic holds messages of them all."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from catalog_pipeline.model.contracts import Contract
from catalog_pipeline.model.declarations import declared_pii
from catalog_pipeline.model.fields import Field, FieldType
from catalog_pipeline.model.paths import VALUE, FieldPath, overlap, parse_path
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import Kind
from catalog_pipeline.schemas.contracts import encrypted_below, is_encrypted
from catalog_pipeline.schemas.languages import event_type, parse
from catalog_pipeline.schemas.shapes import CUT


class Versions:
    """The tags and rules of each version hold for all, and follow a field that was renamed."""

    def __init__(self, schemas: Iterable[Schema], *others: Contract) -> None:
        distinct = list(dict.fromkeys(schemas))
        self._contract = Contract().inheriting([*others, *(each.contract for each in distinct)])
        self._versions = [_Version(replace(each, contract=self._contract)) for each in distinct]

    def personal(self) -> set[FieldPath]:
        return self._in_any(lambda node: bool(declared_pii(node.get("annotations", {}))))

    def encrypted(self) -> set[FieldPath]:
        return self._in_any(is_encrypted)

    def possibly_encrypted(self) -> set[FieldPath]:
        """Return also the fields that may hold an encrypted one, as cut or free-form ones may."""
        if not self._contract.has_encryption:
            return set()
        own = self._in_any(lambda node: is_encrypted(node) or bool(node.get(CUT)))
        own |= {
            path or (VALUE,)
            for each in self._versions
            for path in each.free_form()
            if encrypted_below(self._contract, each.fields, path)
        }

        def repeats_one(node: Field) -> bool:
            outer = node.get("recursive")
            return outer is not None and any(overlap(each, parse_path(outer)) for each in own)

        return own | self._in_any(repeats_one)

    def unlisted_encrypted(self) -> set[str]:
        """Return the encrypted JSON paths that may name a member which a JSON Schema does not list."""
        of_json = (each for each in self._versions if each.language == Language.JSON)
        return {tagged for each in of_json for tagged in encrypted_below(self._contract, each.fields, ())}

    def _in_any(self, is_chosen: Callable[[Field], bool]) -> set[FieldPath]:
        """Return the fields that are chosen in any version, by each path that a version gives them."""
        chosen = [(each, node.path) for each in self._versions for node in each.fields if is_chosen(node)]
        return {own for other, path in chosen for each in self._versions for own in each.find(path, other)}


class _Version:
    def __init__(self, schema: Schema) -> None:
        self._schema, parsed = schema, parse(schema)
        self.fields, self._nodes, self.language = parsed.fields, parsed.nodes, schema.language
        self._paths: dict[tuple[FieldPath, object], list[FieldPath]] = {}  # by parent and identifier
        for node in self.fields:
            for identifier in self.identifiers(node.path):
                self._paths.setdefault((node.path[:-1], identifier), []).append(node.path)

    def free_form(self) -> list[FieldPath]:
        """Return the fields of a JSON Schema that may hold members of any name, or its root if no record."""
        if self.language != Language.JSON:
            return []
        if event_type(self._schema).kind != Kind.RECORD:
            return [()]
        parents = {node.path[:-1] for node in self.fields}
        return [
            node.path
            for node in self.fields
            if node.type in (FieldType.MAP, FieldType.MIXED) or not (node.is_leaf or node.path in parents)
        ]

    def find(self, path: FieldPath, other: "_Version") -> set[FieldPath]:
        """Return this version's paths of another version's field."""
        found: set[FieldPath] = {()}
        for depth in range(1, len(path) + 1):
            places = [(parent, each) for parent in found for each in other.identifiers(path[:depth])]
            found = {own for place in places for own in self._paths.get(place, ())}
        return found

    def identifiers(self, path: FieldPath) -> Iterator[object]:
        """Yield a field's name, and what outlasts a renaming: its aliases in Avro, its number in Protobuf."""
        node = self._nodes.get(path, {})
        yield path[-1]
        if self.language == Language.AVRO and isinstance(node.get("aliases"), list):
            yield from map(str, node["aliases"])
        elif self.language == Language.PROTOBUF and "number" in node:
            yield node["number"]
