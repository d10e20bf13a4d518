"""Topics as a source: what is sampled, cataloged and checked."""

import gzip
import json

import pytest
from confluent_kafka.schema_registry import header_schema_id_serializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import message_factory

from catalog_pipeline.crawl.topics import connector
from catalog_pipeline.model.datasets import Check
from catalog_pipeline.model.errors import CatalogError
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.workspace.repository import repository
from catalog_pipeline_tests.registries.protos import descriptors
from catalog_pipeline_tests.registries.support import record
from catalog_pipeline_tests.sources.topics.broker import PARTITIONS, absent_broker, running
from catalog_pipeline_tests.support import write

EMAILS = [f"{name}@example.org" for name in ("ivo", "una", "kai", "noa")]


@pytest.fixture
def kafka(project):
    with running(project) as kafka:
        yield kafka


def crawl(kafka, topics="orders", source=(), **settings):
    kafka.configure(sources={"partners": {"kafka": "main", "topics": topics, **dict(source)}}, **settings)
    return kafka.project.crawl()


def personal(dataset):
    return {show_path(node.path): node.classification for node in dataset.leaves if node.pii}


def declared_pii(project, name="orders"):
    [check] = [check for check in project.datasets()[name].checks if check.name == "declared_pii"]
    return check


def verdict(project, name="orders"):
    check = declared_pii(project, name)
    return check.passed or check.message.partition(": ")[2]


def messages(notes):
    return [note["message"] for note in notes]


def test_each_message_is_decoded_by_the_version_that_wrote_it(kafka, project):
    old, new = record("Order", "contact", total="int"), record("Order", total="long")
    kafka.send("orders", *({"contact": email, "total": 5} for email in EMAILS), serializer=kafka.avro(old))
    in_header = kafka.avro(new, **{"schema.id.serializer": header_schema_id_serializer})
    kafka.send("orders", {"total": 1 << 40}, serializer=in_header, partition=2)
    kafka.send("orders", None, key="7")

    outcome = crawl(kafka)

    dataset = project.datasets()["orders"]
    assert (outcome["problems"], outcome["warnings"]) == ([], [])
    assert (dataset.id, dataset.rows, dataset.sampled) == ("partners/main/orders.kafka", 6, False)
    assert dataset.fields["total",].metrics["max"] == 1 << 40
    assert (personal(dataset), verdict(project)) == ({"contact": "EMAIL"}, "contact (EMAIL)")
    assert kafka.committed("orders", "catalog-pipeline") == {}
    assert crawl(kafka)["new_versions"] == 0


def test_their_protobuf_and_json_are_decoded(kafka, project):
    text = (
        'syntax = "proto3"; message Van { int32 load = 1; } message Trip { message Stop { string to = 1; } }'
    )
    stop = message_factory.GetMessages(descriptors(text, {}))["Trip"].Stop
    kafka.send(
        "stops", *(stop(to=email) for email in EMAILS), serializer=ProtobufSerializer(stop, kafka.registry)
    )
    schema = {"title": "T", "type": "object", "properties": {"to": {"type": "string", "x-pii": True}}}
    as_json = JSONSerializer(json.dumps(schema), kafka.registry)
    kafka.send("mails", *({"to": email} for email in EMAILS), serializer=as_json)

    assert crawl(kafka, "*")["warnings"] == []

    assert list(project.datasets()["stops"].fields) == [("to",)]
    assert (verdict(project, "stops"), verdict(project, "mails")) == ("to (EMAIL)", True)

    kafka.send("mails", *({"to": email, "cc": email} for email in EMAILS), serializer=as_json)
    crawl(kafka, "*")
    assert verdict(project, "mails") == "cc (EMAIL)"


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [({"pii": True}, True), ({"catalog": {"personal": True}}, True), ({"pii": False}, "buyer.email (EMAIL)")],
)
def test_an_annotation_or_the_mapping_declares(kafka, project, annotation, expected):
    schema = record("Order", "status")
    schema["fields"].append({"name": "buyer", "type": record("Buyer", "email"), **annotation})
    values = ({"status": "paid", "buyer": {"email": email}} for email in EMAILS)
    kafka.send("orders", *values, serializer=kafka.avro(schema))
    mapping = {"column_mappings": {"custom_tags": [{"key": "PII", "expression": ".catalog.personal"}]}}
    write(project.root, {"avro.json": json.dumps(mapping)})

    crawl(kafka, mappings={"avro": "avro.json"})

    assert verdict(project) == expected


def test_a_stray_value_fails_the_check_until_a_person_has_looked(kafka, project):
    values = [{"status": "paid"}] * 300 + [{"status": EMAILS[0]}]
    kafka.send("orders", *values, serializer=kafka.avro(record("Order", "status")))
    crawl(kafka)
    assert verdict(project) == "status (stray values)"
    crawl(kafka, source={"datasets": {"orders": {"fields": {"status": {"pii": False}}}}})
    assert verdict(project) is True


def test_a_topic_without_a_schema_is_examined_with_its_keys_and_headers(kafka, project):
    for number, email in enumerate(EMAILS):
        value = {"n": number, "user": {"phone": f"+44 20 7946 073{number}"}, "seen": {email: 1}}
        kafka.send("orders", value, key=email, headers=[("client_ip", f"203.0.113.{number}")])
        kafka.send("lines", f"Please write to {email} about the order", key=f"order-{number}")

    assert crawl(kafka, ["orders", "lines"])["warnings"] == []

    assert personal(project.datasets()["orders"]) == {
        "user.phone": "PHONE",
        "seen.#key": "EMAIL",
        "#message_key": "EMAIL",
        "#headers.client_ip": "IP_ADDRESS",
    }
    assert "#message_key (EMAIL)" in verdict(project)
    assert list(personal(project.datasets()["lines"])) == ["#value"]


def test_keys_have_schemas_of_their_own(kafka, project):
    as_key = kafka.avro(record("Key", "email", "shop"))
    for number, email in enumerate(EMAILS):
        key = as_key({"email": email, "shop": "north"}, SerializationContext("orders", MessageField.KEY))
        kafka.send("orders", {"n": 1}, key=key)
        kafka.send("counts", {"n": 1}, key=number.to_bytes(8))
    assert crawl(kafka, "*")["warnings"] == []
    assert personal(project.datasets()["orders"]) == {"#message_key.email": "EMAIL"}
    assert project.field("counts", "#message_key").type == "integer"


def test_a_member_that_is_named_like_the_key_is_examined(kafka, project):
    for number, email in enumerate(EMAILS):
        kafka.send("orders", {"#message_key": email}, key=f"order-{number}")
    crawl(kafka)
    assert list(personal(project.datasets()["orders"]).values()) == ["EMAIL"]


def test_keys_are_examined_where_the_registry_refuses_their_subject(kafka, project):
    kafka.server.fail("orders-key", 403, {"error_code": 40301})
    for email in EMAILS:
        kafka.send("orders", {"n": 1}, key=email)
    crawl(kafka)
    assert personal(project.datasets()["orders"]) == {"#message_key": "EMAIL"}


def test_a_binding_decodes_what_names_no_schema(kafka, project):
    kafka.configure()
    schema = write(project.root, {"order.avsc": json.dumps(record("Order", n="int", to="string"))})
    repository(project.workspace).register_file("order", schema / "order.avsc", None, None)
    repository(project.workspace).bind("orders", "order")
    kafka.send("orders", *(b"\0" + bytes([2 * len(email)]) + email.encode() for email in EMAILS))
    assert crawl(kafka)["warnings"] == []
    assert personal(project.datasets()["orders"]) == {"to": "EMAIL"}


def test_undecodable_messages_are_counted(kafka, project):
    kafka.send("orders", {"id": "7"}, serializer=kafka.avro(record("Order", "id")))
    kafka.send("orders", b"\0\0\0\0\1\x7f" + EMAILS[0].encode(), b"\0\0\0\0\x63?", b"\0\xff\xff\xff\xff")
    [warning] = messages(crawl(kafka)["warnings"])
    assert warning.startswith("3 of 4 messages cannot be decoded, and were not examined; the first is at")
    assert "partition 0, offset 1" in warning
    assert "example" not in warning
    assert declared_pii(project) == Check("declared_pii", False, warning)


@pytest.mark.parametrize("full", [False, True])
def test_the_check_says_how_many_were_not_examined_today(kafka, project, full):
    source = {"full": full, "sample_rows": 100 if full else 1000}
    kafka.send("orders", *[{"n": 1}] * 250)
    crawl(kafka, source=source)
    assert verdict(project) is True
    for count in (1, 2):
        kafka.send("orders", gzip.compress(EMAILS[0].encode()))
        crawl(kafka, source=source)
        check = declared_pii(project)
        assert (check.passed, check.message[:17]) == (False, f"{count} of {250 + count} messages")


@pytest.mark.parametrize("part", ["#message_key", "#headers.trace"])
def test_a_binary_key_or_header_fails_the_check_until_a_person_has_looked(kafka, project, part):
    binary = gzip.compress(EMAILS[0].encode())
    given = {"key": binary} if "key" in part else {"headers": [("trace", binary), ("try", (3).to_bytes(4))]}
    kafka.send("orders", {"n": 1}, **given)
    crawl(kafka)
    check = declared_pii(project)
    assert not check.passed
    assert check.message.startswith(f"1 of 1 messages have a {part} that cannot be decoded")
    crawl(kafka, source={"datasets": {"orders": {"fields": {part: {"pii": False}}}}})
    assert verdict(project) is True


def test_a_schema_of_mere_bytes_does_not_make_them_examined(kafka, project):
    kafka.send("orders", gzip.compress(EMAILS[0].encode()), serializer=kafka.avro("bytes"))
    crawl(kafka)
    assert verdict(project).endswith("its schema says only that it is bytes")


def test_the_check_fails_where_no_plugin_classifies(kafka, project):
    kafka.send("orders", {"name": "Una Okoro"})
    crawl(kafka, source={"plugins": ["metrics"]})
    assert verdict(project) == "name"


def test_a_protobuf_timestamp_with_nanoseconds_is_examined(kafka, project):
    text = """syntax = "proto3"; import "google/protobuf/timestamp.proto";
        message Visit { string to = 1; google.protobuf.Timestamp at = 2; }"""
    visit = message_factory.GetMessages(descriptors(text, {}))["Visit"]
    visits = (visit(to=email, at={"seconds": 1772323200, "nanos": 123456789}) for email in EMAILS)
    kafka.send("orders", *visits, serializer=ProtobufSerializer(visit, kafka.registry))
    assert (crawl(kafka)["warnings"], verdict(project)) == ([], "to (EMAIL)")


def test_values_of_any_shape_leave_the_key_a_field_of_its_own(kafka, project):
    kafka.send("maps", {"a": 1}, serializer=kafka.avro({"type": "map", "values": "int"}), key=EMAILS[0])
    kafka.send("texts", "paid", serializer=kafka.avro("string"), key=EMAILS[0])
    kafka.send("deep", '{"a":' * 150 + "1" + "}" * 150, "[1]", "", key=EMAILS[0])
    assert crawl(kafka, "*")["problems"] == []
    assert [personal(each) for each in project.datasets().values()] == [{"#message_key": "EMAIL"}] * 3


def test_a_sample_holds_both_ends_of_every_partition(kafka, project, monkeypatch):
    for partition, count in zip(PARTITIONS, (500, 500, 500, 4), strict=True):
        kafka.send("orders", *({f"in{partition}": n} for n in range(count)), partition=partition)

    crawl(kafka, source={"sample_rows": 100})
    dataset = project.datasets()["orders"]
    assert (dataset.rows, dataset.sampled) == (100, True)
    ends = [(node.metrics["min"], node.metrics["max"]) for node in dataset.leaves]
    assert ends == [(0, 499), (0, 499), (0, 499), (0, 3)]

    crawl(kafka, source={"sample_rows": 100, "full": True})
    assert (project.datasets()["orders"].rows, project.datasets()["orders"].sampled) == (1504, False)

    monkeypatch.setattr(connector, "SAMPLE_BYTES", 80)
    crawl(kafka)
    dataset = project.datasets()["orders"]
    assert (dataset.rows, dataset.sampled, len(dataset.leaves)) == (8, True, 4)


def test_a_sample_ends_with_its_time(kafka):
    kafka.send("orders", {"n": 1})
    outcome = crawl(kafka, source={"sample_seconds": 1e-6})
    assert messages(outcome["problems"]) == ["no message came in 1e-06 s"]


def test_patterns_pass_over_internal_and_excluded_topics(kafka, project):
    for topic in ("orders.eu", "orders.test", "_schemas"):
        kafka.create(topic)
    kafka.server.register("orders.eu-value", record("Order", "id"))
    outcome = crawl(kafka, ["*", "clicks.*"], {"exclude": ["*.test"]})
    assert {name: list(each.fields) for name, each in project.datasets().items()} == {"orders.eu": [("id",)]}
    assert messages(outcome["warnings"]) == ["no topic matches clicks.*"]


def test_nothing_is_deleted_or_created_when_something_is_missing(kafka, project):
    kafka.send("orders", {"id": "7"}, serializer=kafka.avro(record("Order", "id")))
    crawl(kafka)
    before = project.datasets()

    outcome = crawl(kafka, "ordres")
    assert [(note["file"], "no such topic" in note["message"]) for note in outcome["problems"]] == [
        ("ordres", True)
    ]
    assert kafka.topics() == ["orders"]

    address = absent_broker()
    with pytest.raises(CatalogError, match=f"no answer from {address} in 1 s.*deleted"):
        crawl(kafka, cluster={"servers": address, "timeout_seconds": 1})

    kafka.server.fail("/schemas/ids", 500)
    assert "HTTP 500" in messages(crawl(kafka)["problems"])[0]
    kafka.server.fail("", 500)
    with pytest.raises(CatalogError, match=r"HTTP 500.*nothing was deleted"):
        crawl(kafka)
    assert project.datasets() == before
