"""Finds the binding that applies to a topic."""

from collections.abc import Callable, Iterable
from functools import lru_cache

from pydantic_core import SchemaError, SchemaValidator, core_schema

from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.store.repository import Binding


def by_precedence(bindings: Iterable[Binding]) -> list[Binding]:
    """Sort bindings in the order in which they are tried: exact topics, then the longest patterns."""
    return sorted(
        bindings, key=lambda each: (each.is_pattern, -len(each.topic) * each.is_pattern, each.topic)
    )


def binding_for(topic: str, ordered: Iterable[Binding]) -> Binding | None:
    for binding in ordered:
        if matcher(binding.topic)(topic) if binding.is_pattern else binding.topic == topic:
            return binding
    return None


@lru_cache(maxsize=4096)
def matcher(pattern: str) -> Callable[[str], bool]:
    """Return a test of whole topics. Pydantic's engine never backtracks, so no pattern can hang it."""
    try:
        _compile(pattern)  # by itself too, or `a)|(b` would escape the anchors
        return _compile(rf"\A(?:{pattern})\z").isinstance_python
    except SchemaError as error:
        cause = str(error).splitlines()[-1].rpartition("rror: ")[2]
        raise ConfigError(f"'{pattern}' is not a usable regular expression: {cause}") from None


def _compile(pattern: str) -> SchemaValidator:
    return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
