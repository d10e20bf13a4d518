import json
from dataclasses import replace

import avro.schema
import fastavro
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from lxml import etree

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.schemas import Language
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.languages import derive, event_type
from catalog_pipeline.schemas.xsd.names import escape, unescape

AWKWARD = [
    "first name",
    "first_name",
    "März",
    "Marz",
    "1st",
    "@id",
    "id",
    "@",
    "#text",
    "",
    "a.b",
    "a:b",
    "名前",
]
AWKWARD += ["😀", "@xmlns", "_x0020_", "_x_", "string", "record", "item", "entry", "@a b"]
PLAIN = "string int32 int64 float32 float64 boolean bytes timestamp date time any"
NAMES = st.sampled_from(AWKWARD)
SCALARS = st.one_of(
    st.sampled_from([EventType(Kind(kind)) for kind in PLAIN.split()]),
    st.just(EventType(Kind.TIMESTAMP, zoned=False)),
    st.sampled_from([EventType(Kind.DECIMAL, precision=20, scale=scale) for scale in (0, 2)]),
    st.lists(NAMES, min_size=1, max_size=4, unique=True).map(
        lambda each: EventType(Kind.ENUM, symbols=(*each,))
    ),
)


def holding(inner):
    return st.one_of(
        inner.map(lambda each: replace(each, nullable=True)),
        inner.map(lambda each: EventType(Kind.ARRAY, item=each)),
        inner.map(lambda each: EventType(Kind.MAP, item=each)),
        st.dictionaries(NAMES, inner, max_size=5).map(lambda each: EventType(Kind.RECORD, members=each)),
    )


def accepted_by_avro(text):
    avro.schema.parse(text)
    fastavro.parse_schema(json.loads(text))


ACCEPTS = {
    Language.AVRO: accepted_by_avro,
    Language.JSON: lambda text: Draft202012Validator.check_schema(json.loads(text)),
    Language.XSD: lambda text: etree.XMLSchema(etree.fromstring(text)),
}


@pytest.mark.filterwarnings("ignore:Unknown local-timestamp")
@pytest.mark.parametrize("language", ACCEPTS)
@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(type=st.recursive(SCALARS, holding, max_leaves=10), name=NAMES)
def test_a_derived_schema_is_valid_and_gives_its_type_back(language, type, name):
    schema = derive(type, language, name)
    ACCEPTS[language](schema.text)
    assert event_type(schema) == type


@pytest.mark.parametrize("language", ACCEPTS)
def test_all_awkward_names_together(language):
    type = EventType(Kind.RECORD, members=dict.fromkeys(AWKWARD, EventType(Kind.ENUM, symbols=(*AWKWARD,))))
    schema = derive(type, language, "März 2026")
    ACCEPTS[language](schema.text)
    assert event_type(schema) == type


def test_avro_keeps_valid_names_and_notes_the_others():
    members = dict.fromkeys(["first name", "first_name", "März", "1st"], EventType(Kind.STRING))
    fields = json.loads(derive(EventType(Kind.RECORD, members=members), Language.AVRO, "a").text)["fields"]
    assert [(each["name"], each.get("originalName")) for each in fields] == [
        ("first_name_2", "first name"),
        ("first_name", None),
        ("Marz", "März"),
        ("_1st", "1st"),
    ]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(["_", "x", "_x", "0041", "0000", " ", "😀", "ä", "\0"])).map("".join))
def test_any_name_comes_back_from_xml(name):
    assert unescape(etree.Element(escape(name)).tag) == name


def test_a_symbol_that_xml_cannot_hold_names_the_field():
    type = EventType(Kind.RECORD, members={"state": EventType(Kind.ENUM, symbols=("\x01",))})
    with pytest.raises(InputError, match=r"^state: a symbol has a character"):
        derive(type, Language.XSD, "a")
