import json
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.cbc.calc import parse_calc
from catalog_pipeline.schemas.languages import derive, event_type, parse
from catalog_pipeline_tests.formats.binary import cbc, field

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=200)
BYTE = field("x", "uint", 8)
TYPES = [
    "bool",
    "int",
    "uint",
    "float",
    "enum",
    "bitmask",
    "string",
    "data",
    "array",
    "struct",
    "bitmaskarray",
]
KEYS = ["name", "type", "size", "optional", "fixed", "enum", "fields", "encalc", "decalc", "min", "max"]
JUNK = st.sampled_from(
    [None, True, -1, 0, 1, 8, 64, 1.5, 10**30, "", "v*2", "1/v", [], [[]], {}, {"0": "A"}, [BYTE]]
)


def test_the_tree_has_types_descriptions_and_annotations():
    lat = field("lat", "int", 18, encalc="v*1000", description="North", data_catalog={"pii": True})
    found = parse(
        cbc(field("loc", "struct", optional=True, fields=[lat]), field("xs", "array", 3, fields=[BYTE]))
    )
    assert [
        (show_path(each.path), each.type.value, each.repeated, each.nullable) for each in found.fields
    ] == [
        ("loc", "record", False, True),
        ("loc.lat", "float", False, False),
        ("xs", "integer", True, False),
    ]
    assert found.fields[1].get("description") == "North"
    assert found.fields[1].get("annotations") == {"data_catalog": {"pii": True}}
    assert (found.document["name"], found.nodes["loc", "lat"]) == ("Ping", lat)


@pytest.mark.parametrize(
    ("definition", "dialect", "cause"),
    [
        (field("f", "uint"), "viasat", "'size' is missing"),
        (field("f", "uint", 65), "viasat", "'size' must be from 1 to 64"),
        (field("f", "uint", "8"), "viasat", "'size' must be a whole number"),
        (field("f", "uint", 4, max=16), "viasat", "'max' must be from 0 to 15"),
        (field("f", "uint", 4, min=3, max=2), "viasat", "'min' is above 'max'"),
        (field("f", "float", 16), "viasat", "'size' must be 32 or 64"),
        (field("f", "enum", 1, enum={"2": "C"}), "viasat", "the keys of 'enum' must be numbers from 0 to 1"),
        (field("f", "enum", 1, enum=["A", "A"]), "viasat", "two entries of 'enum' are named 'A'"),
        (field("f", "struct", fields=[BYTE, BYTE]), "viasat", "two fields are named 'x'"),
        (field("f", "array", 2, fields=[]), "viasat", "'fields' is empty"),
        (field("f", "int", 8, encalc="v**2"), "viasat", "give both"),
        (field("f", "int", 8, encalc="v*9**9**9"), "viasat", "'encalc': .*too large"),
        (field("f", "bool"), "maps", "this dialect has no type 'bool'"),
        (field("f", "data", 12), "maps", "in this dialect data is fixed"),
        (field("f", "int", 8, decalc="v*2+1"), "maps", "in this dialect 'decalc' is one of"),
    ],
)
def test_a_faulty_layout_is_refused_with_place_and_cause(definition, dialect, cause):
    with pytest.raises(InputError, match=rf"message Ping, field in\.f: {cause}"):
        parse(cbc(field("in", "struct", fields=[definition]), dialect=dialect))


def test_deep_layouts_and_shared_keys_are_refused():
    nested = BYTE
    for _ in range(50):
        nested = field("s", "struct", fields=[nested])
    with pytest.raises(InputError, match="nested more than"):
        parse(cbc(nested))
    twins = [{"name": name, "messageKey": 7, "fields": [BYTE]} for name in "AB"]
    with pytest.raises(InputError, match="the same 'messageKey'"):
        parse(Schema(Language.CBC, json.dumps({"messages": twins})))


def test_a_schema_is_never_derived():
    with pytest.raises(ConfigError, match="never derived"):
        derive(EventType(Kind.INT32), Language.CBC, "Event")


@SEEDED
@given(
    st.sampled_from(TYPES),
    st.dictionaries(
        st.sampled_from(KEYS),
        JUNK,
        max_size=2,
    ),
    st.sampled_from(["viasat", "maps"]),
)
def test_any_layout_is_read_or_clearly_refused(type, changes, dialect):
    schema = cbc(field("f", type, 32, enum=["A"], fields=[BYTE]) | changes, dialect=dialect)
    try:
        members = event_type(schema).members
    except InputError:
        return
    assert [parse(schema).fields[0].path[0]] == list(members)


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("v * 0.1", "0.3"),
        ("(v+2)/4-1", "0.25"),
        ("-v**2", "-9"),
        ("~v", "-3"),
        ("round(v/7, 2)", "0.43"),
        ("v*10**-3", "0.003"),
        ("(v+1)**0.5", "2"),
    ],
)
def test_arithmetic_is_exact(text, result):
    assert parse_calc(text).apply(Fraction(3)) == Fraction(result)


@pytest.mark.parametrize(
    "text",
    [
        "abs(v)",
        "v.real",
        "v//2",
        "v(1)",
        "round",
        "round(v,v)",
        "round(v,10**9)",
        "9**9**9",
        "v+1e999",
        "v/0",
        "7",
        "v+",
        "v,1",
        "...+v",
        "-" * 999 + "v",
        "(" * 199 + "v",
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError):
        parse_calc(text)


@SEEDED
@given(
    st.recursive(
        st.sampled_from(["v", "v", "9", "0", ".5", "1e300", "e", ""]),
        lambda inner: (
            st.builds("({}{}{})".format, inner, st.sampled_from(["+", "-", "*", "/", "**", ","]), inner)
            | st.builds("round({})".format, inner)
        ),
        max_leaves=8,
    ),
    st.integers(-(2**64), 2**64),
)
def test_any_expression_gives_a_bounded_number_or_a_clear_error(text, number):
    try:
        result = parse_calc(text).apply(Fraction(number))
    except (InputError, ArithmeticError):
        return
    assert result.numerator.bit_length() < 100_000
