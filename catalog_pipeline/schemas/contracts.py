"""Lays a data contract over a parsed schema: tags by path, and the fields that rules encrypt."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from pydantic_core import SchemaValidator, core_schema

from catalog_pipeline.model.contracts import Contract
from catalog_pipeline.model.declarations import TAGS, merged, tags_of
from catalog_pipeline.model.fields import SCHEMA, Field, Property
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.schemas.languages import Parsed
from catalog_pipeline.schemas.shapes import CUT

ENCRYPTED = "confluent:encrypted"

_WILDCARDS = {"**.*": ".*", "**": ".*", "*": "[^.]*", "?": "[^.]"}
_TOKEN = re.compile(r"\*\*\.\*|\*\*|.", re.DOTALL)
_INDEX = re.compile(r"\[[\d*?]*\]")  # Java's client counts the items of a JSON array; a list adds no name


def apply_contract(parsed: Parsed, contract: Contract) -> None:
    """Annotate the fields as if the schema had said it all itself, and show the contract to mappings."""
    tagged = contract.tags
    for node in parsed.fields:
        # JSON Schema has no named types, so a field goes by its path.
        names = parsed.full_names.get(node.path) or [_json_name(node.path)]
        tags = [
            tag
            for path, some in tagged
            if any(map(_matcher(path), names)) or (node.get(CUT) and _may_lie_below(path, names[0]))
            for tag in some
        ]
        said: dict[str, object] = {TAGS: list(dict.fromkeys(tags))} if tags else {}
        if contract.encrypts([*tags, *tags_of(node.get("annotations", {}))]):
            said |= {ENCRYPTED: True, "pii": True}
        if said:
            node.set("annotations", Property(merged(said, node.get("annotations", {})), SCHEMA))
            if node.path in parsed.nodes:
                parsed.nodes[node.path] = merged(said, parsed.nodes[node.path])
    parsed.branches = [(path, merged(own, parsed.nodes.get(path))) for path, own in parsed.branches]
    own = parsed.document
    own = own if isinstance(own, dict) else {} if isinstance(own, bool) else {"type": own}
    parsed.document = merged(own, contract.to_json())


def is_encrypted(node: Field) -> bool:
    return bool(node.get("annotations", {}).get(ENCRYPTED))


def encrypted_below(contract: Contract, fields: Sequence[Field], path: FieldPath) -> list[str]:
    """Return the encrypted JSON paths that may name a member below `path` which no field describes."""
    listed = {_json_name(node.path) for node in fields}
    return [
        tagged
        for tagged, tags in contract.tags
        if contract.encrypts(tags)
        and _INDEX.sub("", tagged) not in listed
        and _may_lie_below(tagged, _json_name(path))
    ]


def _json_name(path: FieldPath) -> str:
    return ".".join(("$", *path))


def _may_lie_below(path: str, name: str) -> bool:
    """Say whether a tagged path may match a field below the one of this name."""
    path = _INDEX.sub("", path).removeprefix(".")
    starts = (path[: found.end()].removesuffix(".") for found in re.finditer(r"\.|\*\*", path))
    return any(_matcher(start)(name) for start in starts)


@lru_cache(maxsize=4096)
def _matcher(path: str) -> Callable[[str], bool]:
    """Return a test of full names. Pydantic's engine never backtracks, so no path can hang it."""
    tokens = _TOKEN.findall(_INDEX.sub("", path).removeprefix("."))
    pattern = "".join(_WILDCARDS.get(token) or f"\\x{{{ord(token):x}}}" for token in tokens)
    return SchemaValidator(core_schema.str_schema(pattern=rf"\A{pattern}\z")).isinstance_python
