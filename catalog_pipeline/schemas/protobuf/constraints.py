"""The constraints in a field's rules for protovalidate, or for its forerunner protoc-gen-validate."""

import re
from collections.abc import Mapping
from typing import Any

from catalog_pipeline.model.constraints import NONE, Constraints
from catalog_pipeline.schemas.json_schema.constraints import constraints_of

_OPTIONS = ("buf.validate.field", "validate.rules")
_NUMBERS = re.compile(r"float|double|[su]?(?:int|fixed)(?:32|64)")
# The rules, by the keywords of JSON Schema that mean the same.
_KEYWORDS = {
    "minLength": ("len", "min_len"),
    "maxLength": ("len", "max_len"),
    "pattern": ("pattern",),
    "minimum": ("gte",),
    "maximum": ("lte",),
    "exclusiveMinimum": ("gt",),
    "exclusiveMaximum": ("lt",),
    "enum": ("in",),
}
_FORMATS = ("email", "ipv4", "ipv6", "uri", "uuid")


def validation_rules(options: Mapping[str, Any]) -> tuple[Constraints, bool]:
    """Return the constraints on each of a field's values, and whether its values must differ."""
    rules = _group(options, _OPTIONS[0]) or _group(options, _OPTIONS[1])
    repeated = _group(rules, "repeated")
    rules = _group(repeated, "items") or rules
    kind = next((name for name in rules if name == "string" or _NUMBERS.fullmatch(name)), None)
    return _constraints(_group(rules, kind), kind == "string") if kind else NONE, bool(repeated.get("unique"))


def _group(rules: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    return found if isinstance(found := rules.get(name), dict) else {}


def _constraints(rules: Mapping[str, Any], is_text: bool) -> Constraints:
    schema = {keyword: rules[name] for keyword, names in _KEYWORDS.items() for name in names if name in rules}
    schema["format"] = next((name for name in _FORMATS if rules.get(name)), None)
    constants = [rules["const"]] if "const" in rules else rules.get("in", [])
    found = constraints_of(schema, ["string" if is_text else "number"], constants)
    if found.minimum and found.maximum and float(found.minimum.text) > float(found.maximum.text):
        return NONE  # the value must lie outside the range
    sizes = {name: rules.get("len_bytes", rules.get(name)) for name in ("min_bytes", "max_bytes")}
    affixes = [f"^{re.escape(rules['prefix'])}"] if "prefix" in rules else []
    affixes += [f"{re.escape(rules['suffix'])}$"] if "suffix" in rules else []
    return found & Constraints.from_json({**sizes, "patterns": affixes})
