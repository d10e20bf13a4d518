"""Masks plain lists, for the tests."""

import pyarrow as pa

from catalog_pipeline.masks import Masker, MaskKey, MaskRule
from catalog_pipeline.model.fields import PERSON, Field, FieldType, Property

KEY = MaskKey("a key for tests, long enough to be accepted")
MASKER = Masker(KEY)


def field(classification=None, kind="string", **properties):
    given = {"classification": classification, **properties}
    return Field(("x",), FieldType(kind), properties={name: Property(given[name], PERSON) for name in given})


def run(values, classification=None, kind="string", rule="default", masker=MASKER, **properties):
    column = pa.array(list(values), pa.string())
    return masker.mask(column, field(classification, kind, **properties), MaskRule.parse(rule))


def mask(*arguments, **options):
    return run(*arguments, **options).values.to_pylist()


def reverse(values, field, key):
    return [f"{text[::-1]}{key.hex()[:4]}" for text in values.to_pylist()]


def lose_values(values, field, key):
    return [None] * len(values)


def drop_rows(values, field, key):
    return values[1:]


def quote_a_value(values, field, key):
    raise ValueError(values[0].as_py())
