import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.schemas.languages import parse
from catalog_pipeline.workspace.repository import Repository, repository
from catalog_pipeline_tests.registries.support import Follower, opened, record
from catalog_pipeline_tests.support import run_process, write

OBJECT = Schema(Language.JSON, '{"type": "object", "properties": {"n": {"type": "integer"}}}')


def avro(*fields):
    return Schema(Language.AVRO, json.dumps(record("Order", *fields)))


@pytest.fixture
def schemas(project):
    return repository(project.workspace)


@pytest.mark.both_databases
def test_every_version_is_kept_and_none_twice(project, schemas):
    first, is_new = schemas.register("orders", avro("id"))
    second, _ = schemas.register("orders", avro("id", "note"))
    other, _ = schemas.register("returns", avro("id"))
    assert (is_new, first.format, second.version, other.version) == (True, "avro", 2, 1)
    assert len({first.id, second.id, other.id}) == 3
    assert schemas.register("orders", avro("id")) == (first, False)

    afresh = Repository(project.workspace)
    assert [afresh.get(each) for each in ("orders", "orders@1", first.id, "2")] == [
        second,
        first,
        first,
        second,
    ]
    assert [field.path for field in afresh.get("orders").fields] == [("id",), ("note",)]


def test_references_and_the_chosen_message_are_stored(project, schemas):
    place = Schema(Language.PROTOBUF, 'syntax = "proto3"; message Place { string city = 1; }')
    text = 'syntax = "proto3"; import "p.proto"; message A { int32 n = 1; } message B { Place at = 1; }'
    schema = Schema(Language.PROTOBUF, text, {"p.proto": place}, "B")
    schemas.register("trips", schema)
    stored = Repository(project.workspace).get("trips")
    assert (stored.format, stored.schema, stored.fields) == ("protobuf", schema, parse(schema).fields)
    edited = {"p.proto": replace(place, text=place.text.replace("city", "town"))}
    assert schemas.register("trips", replace(schema, references=edited))[0].version == 2


@pytest.mark.parametrize(
    ("name", "schema", "format", "error", "message"),
    [
        ("a", Schema(Language.AVRO, '{"type": "rekord"}'), None, InputError, "rekord"),
        ("a", Schema(Language.NATIVE, "INT7"), None, InputError, "INT8"),
        ("12", OBJECT, None, ConfigError, "not a number"),
        ("a@1", OBJECT, None, ConfigError, "letters"),
        ("a", OBJECT, "cbr", ConfigError, "did you mean 'cbor'"),
        ("a", OBJECT, "raw", ConfigError, "raw payloads have no schema"),
        ("a", None, "json", ConfigError, "need a schema"),
        ("a", OBJECT, "protobuf", ConfigError, "need a schema in PROTOBUF"),
    ],
)
def test_what_is_refused_is_not_stored(schemas, name, schema, format, error, message):
    with pytest.raises(error, match=message):
        schemas.register(name, schema, format)
    assert schemas.versions() == []


def test_an_unknown_reference(schemas):
    with pytest.raises(ConfigError, match="the repository is empty"):
        schemas.get("orders")
    schemas.register("orders", avro("id"))
    causes = {
        "order": "did you mean 'orders'",
        "orders@2": "latest version of orders is 1",
        7: "has the id 7",
    }
    for reference, cause in {**causes, "9" * 30: "there is no schema"}.items():
        with pytest.raises(ConfigError, match=cause):
            schemas.get(reference)


def test_an_exact_topic_wins_then_the_longest_pattern(schemas):
    for name, topic, is_pattern in [
        ("long", r"shop\..+", True),
        ("short", "s.*|x", True),
        ("exact", "shop.a", False),
    ]:
        schemas.register(name, None)
        schemas.bind(topic, name, is_pattern)
    topics = {"shop.a": "exact", "shop.b": "long", "shopXa": "short", "x": "short"}
    assert {topic: schemas.lookup(topic).name for topic in topics} == topics
    assert [schemas.lookup(topic) for topic in ("ashop.b", "xy", "x\n", "")] == [None] * 4
    schemas.unbind("shop.a")
    assert schemas.lookup("shop.a").name == "long"


@pytest.mark.both_databases
def test_a_binding_follows_the_latest_version_unless_it_is_pinned(schemas):
    first, _ = schemas.register("orders", avro("id"))
    for topic, reference in {"a": "orders", "b": "orders@1", "c": first.id}.items():
        schemas.bind(topic, reference)
    assert schemas.lookup("a") is schemas.lookup("a")
    schemas.register("orders", avro("id", "note"))
    assert [schemas.lookup(topic).version for topic in "abc"] == [2, 1, 1]
    schemas.bind("b", "orders")
    assert schemas.lookup("b").version == 2


def test_no_pattern_hangs_a_look_up(schemas):
    schemas.register("any", None)
    schemas.bind("(a+)+(a|aa)*b", "any", is_pattern=True)
    assert schemas.lookup("a" * 10_000) is None
    assert schemas.lookup("aab").name == "any"
    for pattern in ("(", "a)|(b", "(?=a)a", "((a{999}){999}){999}"):
        with pytest.raises(ConfigError, match="not a usable regular expression"):
            schemas.bind(pattern, "any", is_pattern=True)


def test_a_change_in_another_process_takes_effect_at_once(project, schemas):
    def elsewhere(*arguments):
        run_process("schemas", *arguments, "--config", project.file, check=True)

    write(".", {"order.avsc": avro("id", "note").text})
    assert schemas.lookup("shop") is None
    assert not project.workspace.state.exists() or project.store
    schemas.register("orders", avro("id"))
    assert schemas.lookup("shop") is None
    elsewhere("bind", "shop", "orders")
    assert schemas.lookup("shop").version == 1
    elsewhere("register", "orders", "order.avsc")
    assert schemas.lookup("shop").version == schemas.get("orders").version == 2


@pytest.mark.both_databases
def test_writers_take_turns(schemas):
    schemas.register("orders", avro("id"))

    def register(number):
        entry, _ = schemas.register("orders", avro(f"f{number}"))
        return schemas.get(entry.id).version

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(register, range(8))) == list(range(2, 10))


def test_the_repository_is_a_registry(project, schemas):
    catalog = Follower(opened(project, type="repository"))
    schemas.register("orders", avro("id"))
    schemas.register("images", None)
    assert catalog.poll() == (["orders"], [])
    schemas.register("orders", avro("id", "note"))
    assert catalog.poll() == (["orders"], [])
    assert catalog.subjects["orders"].schema == avro("id", "note")
    assert catalog.poll() == ([], [])
    schemas.register("orders", None)
    assert catalog.poll() == ([], ["orders"])
