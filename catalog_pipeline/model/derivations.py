"""The rule by which a field follows from other fields of its record."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath, parse_path, show_path

DERIVED = "derived"  # the property, and its origin


class Kind(StrEnum):
    SUM = "sum"  # with `signs`, the `scale` of the result, and perhaps a fixed `addend`
    PRODUCT = "product"  # with `powers`, a fixed `factor`, the `scale`, the `rounding`, and perhaps `addends`
    FACTOR = "factor"  # of a masked product, which can only be exact if it is recomputed from this field
    AGE = "age"  # on the day `as_of`, or on the date in the second source, there perhaps `by_year`
    DATE_PART = "date_part"  # with the `part`
    OFFSET = "offset"  # a count of a `unit` since or until a birth, by its `sign`, plus an `addend`
    LATER_DATE = "later_date"  # a birth date plus an `addend` of a `unit`
    NAME = "name"  # with `layouts`, in which the source after the last is the field's own mask
    INITIALS = "initials"  # the same


# The classification whose mask a field gets in the rows where it cannot be recomputed, if it has none.
_FALLBACKS = {
    Kind.AGE: "AGE",
    Kind.DATE_PART: "DATE_OF_BIRTH",
    Kind.OFFSET: "DATE_OF_BIRTH",
    Kind.LATER_DATE: "DATE_OF_BIRTH",
    Kind.NAME: "FULL_NAME",
    Kind.INITIALS: "PERSON_ID",
}


@dataclass(frozen=True)
class Derivation:
    """A kind of rule, the fields that it reads, and its options. None of them is a value of a record.

    A field with the option `range` does not leave it.
    """

    kind: Kind
    sources: tuple[FieldPath, ...]
    options: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, node: Field) -> "Derivation | None":
        """Return a field's rule. A plugin's own property of the same name is none."""
        if node.origin(DERIVED) != DERIVED:
            return None
        options = dict(node.get(DERIVED))
        return cls(Kind(options.pop("kind")), tuple(map(parse_path, options.pop("from"))), options)

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind.value, "from": list(map(show_path, self.sources)), **self.options}

    @property
    def inputs(self) -> tuple[FieldPath, ...]:
        """Return the fields whose masked values it needs."""
        return () if self.kind == Kind.FACTOR else self.sources

    @property
    def fallback(self) -> str:
        return _FALLBACKS.get(self.kind, "SALARY")

    def __str__(self) -> str:
        names = list(map(show_path, self.sources))
        match self.kind:
            case Kind.FACTOR:
                return f"would give {names[0]} away"
            case Kind.SUM:
                terms = _formula(names, self.options["signs"], "+-")
                return f"recomputed as {_plus(terms, self.options.get('addend', 0))}"
            case Kind.PRODUCT:
                for place, addend in enumerate(self.options.get("addends", ())):
                    names[place] = f"({_plus(names[place], addend)})" if addend else names[place]
                factor = "" if self.options["factor"] == "1" else f"{self.options['factor']} * "
                return f"recomputed as {factor}{_formula(names, self.options['powers'], '*/')}"
        return f"recomputed from {', '.join(names)}"


Derivations = dict[FieldPath, Derivation]


def derivations_of(fields: Mapping[FieldPath, Field]) -> Derivations:
    """Return the rules of a dataset's fields, each after the rules of its inputs."""
    found = {path: rule for path, node in fields.items() if (rule := Derivation.of(node))}
    return {path: found[path] for path in sorted(found, key=lambda path: len(_reached(found, path)))}


def rests_on(derivations: Derivations, path: FieldPath, other: FieldPath) -> bool:
    """Return whether a field is the other one, or is computed from it through any number of rules."""
    return other in _reached(derivations, path)


def _reached(derivations: Derivations, path: FieldPath) -> list[FieldPath]:
    reached = [path]
    for each in reached:
        if each in derivations:
            reached += [source for source in derivations[each].inputs if source not in reached]
    return reached


def _plus(formula: str, addend: float) -> str:
    return f"{formula} {'+-'[addend < 0]} {abs(addend):.15g}" if addend else formula


def _formula(names: list[str], signs: list[int], operators: str) -> str:
    terms = (f"{operators[sign < 0]} {name}" for name, sign in zip(names, signs, strict=True))
    return " ".join(terms).removeprefix(f"{operators[0]} ")
