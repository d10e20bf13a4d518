"""Where the records of a JSON file lie, and which keys are data."""

import io
import json
from contextlib import nullcontext
from dataclasses import replace

import pytest

from catalog_pipeline.formats.json.lines import JsonLinesReader
from catalog_pipeline.formats.json.reader import JsonReader
from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.model.limits import MAX_DEPTH, MAX_FIELDS
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.schemas.languages import parse
from catalog_pipeline_tests.formats.trees import OPTIONS, probe, read, reader, rewrite

TWO = [{"mail": "a"}, {"mail": "b"}]


def json_schema_fields(document):
    return parse(Schema(Language.JSON, json.dumps(document))).fields


def dump(value):
    return json.dumps(value).encode()


@pytest.mark.parametrize(
    ("document", "records", "paths"),
    [
        (TWO, 2, ["mail"]),
        ([], 0, []),
        ({"mail": "a"}, 1, ["mail"]),
        (["a", 1, None], 3, ["#value"]),
        ({"users": TWO}, 2, ["mail"]),
        (
            {"meta": {"by": "x"}, "users": TWO, "total": 2},
            2,
            ["#document.meta.by", "mail", "#document.total"],
        ),
        ({"request_id": "r", "users": TWO, "errors": []}, 2, ["#document.request_id", "mail"]),
        (
            {"data": {"items": TWO, "next": "n"}, "ok": True},
            2,
            ["mail", "#document.data.next", "#document.ok"],
        ),
        ({"type": "FeatureCollection", "features": TWO}, 2, ["#document.type", "mail"]),
        ({"policy": {"holders": [{"mail": "ivo@example.org"}]}}, 1, ["policy.holders.mail"]),
        ({"id": 7, "name": "x", "children": TWO}, 1, ["id", "name", "children.mail"]),
        ({"orderId": 7, "items": TWO}, 1, ["orderId", "items.mail"]),
        ({"id": 7, "name": "x", "results": TWO}, 1, ["id", "name", "results.mail"]),
        ({"staff": TWO, "guests": TWO}, 1, ["staff.mail", "guests.mail"]),
        ({"emails": ["a", "b"]}, 1, ["emails"]),
        ([{"home": None}, {"home": {"city": "x"}}], 2, ["home.city"]),
    ],
)
def test_shape(document, records, paths):
    data = dump(document)
    assert list(read(JsonReader, data)) == paths
    assert sum(chunk.records for chunk in reader(JsonReader, data).chunks()) == records
    assert reader(JsonReader, data).count() == records
    assert rewrite(JsonReader, data, {}) == data


@pytest.mark.parametrize("kind", [JsonReader, JsonLinesReader])
@pytest.mark.parametrize(
    "data",
    [
        b'{"mail":"a"}\n{"mail":"b"}',
        b'\xef\xbb\xbf{"mail":"a"}\r\n\r\n{"mail":"b"}\r\n',
        b'{"mail":"a"}{"mail":"b"}',
        b'{\n "mail":"a"\n}\n{\n "mail":"b"\n}\n',
        b'[\n{"mail":"a"},\n{"mail":"b"}\n]\n',
        '[{"mail":"a"},{"mail":"b"}]'.encode("utf-16"),
    ],
)
def test_ways_of_saving_the_same_records(kind, data):
    assert read(kind, data) == {"mail": ["a", "b"]}
    assert reader(kind, data).count() == 2
    assert rewrite(kind, data, {"mail": lambda old: "x" if old == "b" else None}) == data.replace(b"b", b"x")


def test_a_line_is_a_record_whatever_it_holds():
    assert reader(JsonLinesReader, b"[1,2]\n[3]\n").count() == 2
    assert list(read(JsonLinesReader, dump({"users": TWO}))) == ["users.mail"]


def test_the_wrapper_is_fixed_for_the_dataset():
    days = [dump({"site": {"n": 1}, "users": users}) for users in ([], TWO[:1], TWO * 10)]
    settings = probe(JsonReader, b"{broken", *days)
    assert settings["records"] == "users"
    assert [list(read(JsonReader, day, settings=settings)) for day in days[:2]] == [
        ["#document.site.n"],
        ["#document.site.n", "mail"],
    ]
    assert probe(JsonReader, b"{broken") == {}


def test_the_user_names_the_wrapper():
    data = dump({"policy": {"by": "x", "holders": TWO}})
    assert read(JsonReader, data, settings={"records": "policy.holders"}) == {
        "#document.policy.by": ["x"],
        "mail": ["a", "b"],
    }
    assert list(read(JsonReader, dump({"users": TWO}), settings={"records": ""})) == ["users.mail"]
    with pytest.raises(ConfigError, match="records"):
        read(JsonReader, data, settings={"records": 3})


def test_a_wrong_wrapper_is_reported():
    source = reader(JsonReader, dump({"users": TWO}), settings={"records": "people"})
    assert [list(chunk.leaves()) for chunk in source.chunks()] == [[("#document", "users", "mail")]]
    assert "'people'" in source.warnings[0]


def test_a_schema_settles_the_wrapper():
    record = {"properties": {"mail": {"type": "string"}}}
    whole = {"properties": {"users": {"items": record}}}
    entity = dump({"id": 1, "name": "x", "users": TWO})
    assert "mail" in read(JsonReader, entity, declared=json_schema_fields(record))
    assert list(read(JsonReader, dump({"users": TWO}), declared=json_schema_fields(whole))) == ["users.mail"]


def test_what_lies_outside_the_records_is_replaced():
    data = b'{"meta": {"by": "old"}, "data": {"items": [{"n": 1}], "by": "old"}, "note": ["old"]}'
    masks = dict.fromkeys(["#document.meta.by", "#document.data.by", "#document.note"], "new")
    assert rewrite(JsonReader, data, masks) == data.replace(b"old", b"new")


def test_a_large_wrapper_streams_and_a_late_key_is_seen():
    users = [{"text": "x" * 500}] * 12_000 + [{"late": "here"}]
    data = dump({"id": 1, "users": users})
    stream = io.BytesIO(data)

    def rewound():
        stream.seek(0)
        return nullcontext(stream)

    settings = probe(JsonReader, data)
    assert settings["records"] == "users"
    chunks = JsonReader(rewound, replace(OPTIONS, settings=settings)).chunks()
    assert next(chunk for chunk in chunks if chunk.records)
    assert stream.tell() < len(data) / 2
    assert any(("late",) in chunk.leaves() for chunk in chunks)


@pytest.mark.parametrize(
    "keys",
    [
        ["ivo@example.org"],
        ["Ivo Brandl", "Someone Unknown", "Another One"],
        ["17", "204"],
        ["CUST-0007", "CUST-0012"],
        ["2026-03-01"],
        ["0b0e5a3c-7d1f-4c55-9a3e-2f6d8c1b4e77"],
        [f"user{letter}" for letter in "abcdefghij"],
    ],
)
def test_keys_that_are_data(keys):
    entries = {key: {"n": 1} for key in keys}
    assert read(JsonReader, dump({"index": entries})) == {
        "index.#key": keys,
        "index.#value.n": ["1"] * len(keys),
    }
    assert list(read(JsonReader, dump(entries))) == ["#key", "#value.n"]
    assert probe(JsonReader, dump({"index": entries})) == {"records": "", "maps": ["index"]}


def test_rarely_repeated_keys_are_data():
    records = [{"scores": {f"k{chr(97 + n % 26)}{chr(97 + n // 26)}": n}} for n in range(100)]
    assert list(read(JsonReader, dump(records))) == ["scores.#key", "scores.#value"]


@pytest.mark.parametrize(
    "document",
    [
        {"billing": {"city": "x"}, "shipping": {"city": "y"}},
        {"address1": "x", "address2": "y"},
        {"photo@odata.type": "x"},
        {name: {"S": "x"} for name in ["id", "name", "phone", "plan", "zip", "tier", "note", "team"]},
        {f"c{n:04}": "x" for n in range(300)},
        [{"answers": {"1": "x", "2": "y"}}] * 3,
    ],
)
def test_keys_that_are_fields(document):
    assert not any("#" in path for path in read(JsonReader, dump(document)))


@pytest.mark.parametrize("chunk_records", [1, None])
def test_a_personal_key_that_the_probe_never_saw(chunk_records):
    data = b'{"seen": {"total": 1}}\n{"seen": {"total": 2, "Una Brandl": 3}}\n'
    options = {"settings": {"records": "", "maps": []}, "chunk_records": chunk_records}
    assert read(JsonLinesReader, data, **options) == {
        "seen.total": ["1", "2"],
        "seen.#key": ["Una Brandl"],
        "seen.#value": ["3"],
    }
    assert rewrite(JsonLinesReader, data, {"seen.#key": "total"}, **options) == data.replace(
        b"Una Brandl", b"total_2"
    )


def test_replaced_keys_keep_their_order_and_entries():
    data = dump({"users": {"b@example.org": {"n": 1}, "a@example.org": {"n": 2}, "c@example.org": {}}})
    copy = rewrite(JsonReader, data, {"users.#key": "x", "users.#value.n": lambda old: old + "0"})
    assert copy == dump({"users": {"x": {"n": 10}, "x_2": {"n": 20}, "x_3": {}}})


def test_declared_recursion_folds_into_the_ancestor():
    declared = json_schema_fields({"properties": {"mail": {"type": "string"}, "boss": {"$ref": "#"}}})
    data = dump({"mail": "old", "boss": {"mail": "old", "boss": {"mail": "old", "boss": None}}})
    assert read(JsonReader, data, declared=declared) == {"mail": ["old"] * 3}
    assert rewrite(JsonReader, data, {"mail": "new"}, declared=declared) == data.replace(b"old", b"new")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{"a": 1}\n{"a": 1}\n{"a": canary}\n{"a": 1}\n', "line 3: not valid JSON"),
        (b'{"a": 1}\n{"a": 1},{"a": 1}\n{"a": 1}\n', "line 2: not valid JSON"),
        (b'[{"a": "canary"},\n{"a": 1}', "line 2: .*ends too early"),
        (b'[{"a": "canary', "unterminated string"),
        (b'[{"a": "canary"},]', "not valid JSON"),
        (b'{"users": [{"a": "canary"}]} trailing', "not valid JSON"),
        (b'"canary""canary"', "not valid JSON"),
        (b'{"a": "canary \xff"}', "UTF-8"),
        (b'{"a":' * (MAX_DEPTH + 1) + b"1" + b"}" * (MAX_DEPTH + 1), "nested more than"),
        (b"[" * 100_000, "nested more than"),
        (
            dump({f"canary_{n}": n if n % 2 else [] for n in range(2 * MAX_FIELDS + 2)}),
            "more than 10,000 fields",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_without_quoting_it(data, message):
    with pytest.raises(InputError, match=message) as raised:
        read(JsonReader, data)
    assert "canary" not in str(raised.value)


def test_daily_copies_of_a_map_do_not_make_its_keys_fields():
    day = dump({"users": {"ivo": {"n": 1}, "una": {"n": 2}}})
    assert probe(JsonReader, day, day, day)["maps"] == ["users"]


def test_documents_in_a_row_are_records_unless_they_are_pages():
    assert reader(JsonReader, dump({"type": "x", "data": TWO}) * 3).count() == 3
    assert reader(JsonReader, dump({"next_page": "x", "data": TWO}) * 3).count() == 6
