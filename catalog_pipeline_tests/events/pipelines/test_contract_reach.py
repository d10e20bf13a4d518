"""Tags and rules that reach a field from another version, from a reference, or by a message's schema id."""

import json

import pytest
from confluent_kafka.serialization import MessageField, SerializationContext

from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline_tests.crawl.topics.test_topic_sources import crawl
from catalog_pipeline_tests.events.pipelines.test_topics import TO_TOPIC, lines, run
from catalog_pipeline_tests.registries.support import record
from catalog_pipeline_tests.sources.topics.broker import running

SECRET = "plum"
NOTE, VALUE = record("Note", "colour", "word"), {"colour": "red", "word": SECRET}
BODY = b"\x06red\x08plum"  # VALUE in Avro
RULES = {"domainRules": [{"name": "seal", "type": "ENCRYPT", "tags": ["SEALED"]}]}
PROTO = 'syntax = "proto3"; message Note { string colour = 1; string %s = 2; }'


def sealed(path):
    return {"metadata": {"tags": {path: ["SEALED"]}}, "ruleSet": RULES}


def framed(id, body=BODY):
    return b"\0" + id.to_bytes(4) + body


@pytest.fixture
def kafka(project, key):
    with running(project) as kafka:
        kafka.create("out")
        yield kafka


def renamed_by_alias(register):
    old = register("orders-value", NOTE)
    new = record("Note", "colour", "term")
    new["fields"][1]["aliases"] = ["word"]
    register("orders-value", new, **sealed("Note.term"))
    return framed(old)


def renamed_under_its_number(register):
    old = register("orders-value", PROTO % "word", "PROTOBUF")
    register("orders-value", PROTO % "term", "PROTOBUF", **sealed("Note.term"))
    return framed(old, b"\0\x0a\x03red\x12\x04plum")


def tagged_before_the_rule(register):
    old = register("orders-value", NOTE, metadata=sealed("Note.word")["metadata"])
    register("orders-value", record("Note", "colour"), ruleSet=RULES)
    return framed(old)


def sealed_only_before(register):
    old = register("orders-value", NOTE, **sealed("Note.word"))
    register("orders-value", NOTE)
    return framed(old)


def sealed_in_a_reference(register):
    register("note", NOTE, **sealed("Note.word"))
    return framed(register("orders-value", record("Order", note="Note"), references=[("Note", "note", 1)]))


def sealed_in_a_json_reference(register):
    note = {"type": "object", "properties": {name: {"type": "string"} for name in VALUE}}
    register("note", note, "JSON", **sealed("$.word"))
    order = {"type": "object", "properties": {"note": {"$ref": "note.json"}}}
    id = register("orders-value", order, "JSON", [("note.json", "note", 1)])
    return framed(id, json.dumps({"note": VALUE}).encode())


def sealed_in_a_list(register):
    id = register("orders-value", {"type": "array", "items": NOTE}, **sealed("Note.word"))
    return framed(id, b"\2" + BODY + b"\0")


def sealed_as_a_map(register):
    note = record("Note", "colour", words={"type": "map", "values": "int"})
    return framed(register("orders-value", note, **sealed("Note.words")), b"\x06red\2\x08plum\2\0")


@pytest.mark.parametrize(
    "history",
    [
        renamed_by_alias,
        renamed_under_its_number,
        tagged_before_the_rule,
        sealed_only_before,
        sealed_in_a_reference,
        sealed_in_a_json_reference,
        sealed_in_a_list,
        sealed_as_a_map,
    ],
)
def test_the_field_reaches_no_output_statistics_or_catalog(kafka, project, history):
    kafka.send("orders", *[history(kafka.server.register)] * 30)
    with pytest.raises(ConfigError, match=r"ENCRYPT rule covers \S*(term|word)"):
        run(kafka)
    assert run(kafka, transforms=[{"mask": "personal"}])["passed"] == 30
    run(kafka, None, {"group": "counts"}, statistics="out/counts.jsonl")
    crawl(kafka)
    cataloged = [node.metrics for node in project.datasets()["orders"].leaves]
    for shown in (lines(project), lines(project, "out/counts-*.jsonl"), cataloged):
        assert ("'red'" in str(shown), SECRET in str(shown)) == (True, False)


@pytest.mark.parametrize(
    ("path", "listed", "passed"),
    [
        ("$.note.word", {}, 0),
        ("**.word", {"note": {"type": "object", "properties": {"size": {"type": "integer"}}}}, 0),
        ("$.note.word", {"note": {"type": "object"}}, 30),
        ("$.note.word", {"note": {}}, 30),
        ("$.*.word", {"note": {"type": "object", "additionalProperties": {"type": "string"}}}, 30),
    ],
)
def test_a_member_that_no_schema_lists_is_not_written(kafka, project, path, listed, passed):
    order = {"type": "object", "properties": {"colour": {"type": "string"}, **listed}}
    id = kafka.server.register("orders-value", order, "JSON", **sealed(path))
    kafka.send("orders", *[framed(id, json.dumps({"colour": "red", "note": {"word": SECRET}}).encode())] * 30)
    with pytest.raises(ConfigError, match="ENCRYPT rule covers"):
        run(kafka)
    assert run(kafka, transforms=[{"mask": "personal"}])["passed"] == passed
    assert SECRET not in "".join(file.read_text() for file in project.root.glob("out/*"))


@pytest.mark.parametrize(
    ("path", "root", "value"),
    [
        ("$.word", {}, VALUE),
        ("$.word", {"type": "object"}, VALUE),
        ("$.word", {"type": "object", "additionalProperties": {"type": "string"}}, VALUE),
        ("$.word", {"oneOf": [{"type": "object"}, {"type": "string"}]}, VALUE),
        ("$[*].word", {"type": "array", "items": {"type": "object"}}, [VALUE]),
    ],
)
def test_a_member_of_a_free_form_message_is_not_written(kafka, project, path, root, value):
    id = kafka.server.register("orders-value", root, "JSON", **sealed(path))
    kafka.send("orders", framed(id, json.dumps(value).encode()))
    with pytest.raises(ConfigError, match="ENCRYPT rule covers"):
        run(kafka)
    assert run(kafka, transforms=[{"mask": "personal"}])["passed"] == 1
    assert SECRET not in str(lines(project))


def test_statistics_hide_what_only_an_older_version_tags(kafka, project):
    old = kafka.server.register("orders-value", NOTE, metadata={"tags": {"Note.word": ["PII"]}})
    kafka.server.register("orders-value", record("Note", "colour"))
    kafka.send("orders", *[framed(old)] * 30)
    run(kafka, None, statistics="out/counts.jsonl")
    shown = str(lines(project, "out/counts-*.jsonl"))
    assert ("'red'" in shown, SECRET in shown) == (True, False)


def test_the_catalog_hides_the_field_of_values_that_do_not_fit(kafka, project):
    note = {"type": "object", "properties": {"colour": {"type": "integer"}, "word": {"type": "string"}}}
    id = kafka.server.register("Note", note, "JSON", **sealed("$.word"))
    kafka.send("orders", *[framed(id, json.dumps(VALUE).encode())] * 30)
    crawl(kafka)
    shown = str([node.metrics for node in project.datasets()["orders"].leaves])
    assert ("'red'" in shown, SECRET in shown) == (True, False)


@pytest.mark.parametrize("is_in_header", [False, True])
def test_a_raw_pipeline_heeds_the_schema_that_a_value_names(kafka, is_in_header):
    id = kafka.server.register("Note", NOTE, **sealed("Note.word"))
    headers = [("__value_schema_id", framed(id, b""))] * is_in_header
    kafka.send("orders", BODY if is_in_header else framed(id), headers=headers)
    with pytest.raises(ConfigError, match="raw payloads"):
        run(kafka, TO_TOPIC, {"format": "raw"})


def test_a_key_that_names_an_encrypted_schema_needs_a_mask(kafka):
    key = framed(kafka.server.register("Note", NOTE, **sealed("Note.word")))
    kafka.send("orders", {"colour": "red"}, serializer=kafka.avro(record("Order", "colour")), key=key)
    with pytest.raises(ConfigError, match="input's keys"):
        run(kafka, TO_TOPIC)
    run(kafka, TO_TOPIC, transforms=[{"mask": "personal"}])
    assert [SECRET.encode() in each.key() for each in kafka.messages("out")] == [False]


@pytest.mark.parametrize("subject", ["orders-key", "out-key"])
def test_a_refusal_counts_as_a_rule_only_for_keys_with_a_schema(kafka, subject):
    order = kafka.avro(record("Order", "colour"))
    key = kafka.avro(NOTE)(VALUE, SerializationContext("orders", MessageField.KEY))
    kafka.server.fail(subject, 403, {"error_code": 40301})
    for plain in (b"A-17", (1 << 24).to_bytes(8)):
        kafka.send("orders", {"colour": "red"}, serializer=order, key=plain)
    assert run(kafka, TO_TOPIC)["passed"] == 2
    kafka.send("orders", {"colour": "red"}, serializer=order, key=key)
    with pytest.raises(ConfigError, match="refuses to show"):
        run(kafka, TO_TOPIC)
    assert run(kafka, TO_TOPIC, transforms=[{"mask": "personal"}])["passed"] == 1


def test_mask_personal_takes_a_value_that_is_no_record(kafka, project):
    emails = [f"{name}@example.org" for name in ("ivo", "una", "kai", "noa")]
    kafka.send("orders", *emails, serializer=kafka.avro("string"))
    assert run(kafka, transforms=[{"mask": "personal"}])["passed"] == 4
    assert not any(email in str(lines(project)) for email in emails)
