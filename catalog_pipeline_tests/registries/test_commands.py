import json

import pytest

from catalog_pipeline_tests.registries.support import record
from catalog_pipeline_tests.support import write

ORDER = json.dumps(record("Order", "id", to="Address"))
FILES = {
    "order.avsc": ORDER,
    "Address.avsc": json.dumps(record("Address", "city")),
    "n.json": '{"type": "integer"}',
}


@pytest.fixture
def schemas(project):
    write(".", FILES)
    return lambda *arguments: project.command("schemas", *arguments)


def test_register_list_and_show(schemas):
    assert schemas("list").out == "No schema is registered.\n"
    assert schemas("register", "orders", "order.avsc").out == "Registered orders@1 (id 1, avro).\n"
    assert schemas("register", "orders", "n.json", "--format", "CBOR", "--by", "una").code == 0
    again = schemas("register", "orders", "order.avsc", "--json")
    assert again.json == {"id": 1, "name": "orders", "version": 1, "format": "avro", "new": False}
    assert "The latest version is still 2" in again.err

    assert schemas("list").out.splitlines()[2].split()[:5] == ["2", "orders", "2", "cbor", "una"]
    assert [each["version"] for each in schemas("list", "orders", "--json").json["schemas"]] == [1, 2]
    assert [each["path"] for each in schemas("show", "1", "--json").json["fields"]] == ["id", "to", "to.city"]
    assert "to.city" in schemas("show", "orders@1").out
    assert schemas("show", "orders@1", "--text").out == ORDER + "\n"


def test_bind_look_up_and_unbind(schemas):
    assert "raw" in schemas("lookup", "shop.a").out
    schemas("register", "orders", "order.avsc")
    schemas("register", "images", "--format", "raw")
    assert "has no schema" in schemas("show", "images").out
    assert "follows the latest" in schemas("bind", "shop.*", "orders", "--pattern").out
    assert "is pinned to images@1" in schemas("bind", "shop.photos", "2").out
    assert schemas("lookup", "shop.a").out == "orders@1 (id 1, avro), bound to the pattern shop.*\n"
    assert [each["topic"] for each in schemas("bindings", "--json").json["bindings"]] == [
        "shop.photos",
        "shop.*",
    ]
    assert "orders@1" in schemas("bindings").out
    assert schemas("unbind", "shop.*", "--pattern").code == 0
    assert schemas("lookup", "shop.a", "--json").json == {
        "topic": "shop.a",
        "format": "raw",
        "binding": None,
        "active": None,
    }


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("register a bad.avsc", 1, "bad.avsc: line 1"),
        ("register a lost.avsc", 2, "lost.avsc is not a file"),
        ("register a notes.txt", 2, "ends in one of"),
        ("register order.avsc", 2, "give a name and a schema file"),
        ("bind shop nothing", 2, "there is no schema 'nothing'"),
        ("unbind shop", 2, "has no binding"),
    ],
)
def test_mistakes(schemas, arguments, code, message):
    write(".", {"bad.avsc": "{", "notes.txt": ""})
    result = schemas(*arguments.split())
    assert (result.code, result.out) == (code, "")
    assert message in result.err
