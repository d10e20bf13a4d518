"""The wire format and the calls that Kafka needs, against confluent-kafka's own client and serializers."""

import io
import json
from uuid import UUID

import fastavro
import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import message_factory
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.registries.wire import KEY_HEADER, VALUE_HEADER, frame, unframe
from catalog_pipeline.schemas.protobuf import message_name
from catalog_pipeline_tests.registries.protos import descriptors
from catalog_pipeline_tests.registries.server import FLAVOURS, RegistryServer
from catalog_pipeline_tests.registries.support import client, record

ORDER = record("Order", "id")
FLEET = """syntax = "proto3"; package fleet; import "google/protobuf/timestamp.proto";
message Van { map<string, int32> load = 1; }
message Trip { message Stop { string city = 1; google.protobuf.Timestamp at = 2; }
  repeated Stop stops = 1; }"""
PROTOBUF = Schema(Language.PROTOBUF, FLEET)
SEEDED = settings(max_examples=40, derandomize=True, deadline=None, database=None)


@pytest.fixture
def server(request):
    with RegistryServer(getattr(request, "param", "confluent")) as server:
        yield server


@pytest.fixture
def ours(project, server):
    return client(project, server)


@pytest.fixture
def theirs(server):
    with SchemaRegistryClient({"url": server.url}) as registry:
        yield registry


def topic(field=MessageField.VALUE):
    return SerializationContext("orders", field, [])


def avro(document, **references):
    return Schema(Language.AVRO, json.dumps(document), references)


@pytest.mark.parametrize(("indexes", "written"), [((0,), "00"), ((1, 0), "040200"), ((64,), "028001")])
def test_known_bytes(indexes, written):
    assert frame(258, indexes).hex() == "0000000102" + written
    assert unframe(frame(258, indexes) + b"body", lambda _: PROTOBUF) == (258, PROTOBUF, indexes, b"body")


@SEEDED
@given(st.integers(0, 2**32 - 1) | st.uuids(), st.lists(st.integers(0, 2**31 - 1), min_size=1), st.binary())
def test_round_trip_in_front_and_in_a_header(id, indexes, body):
    expected = id, PROTOBUF, tuple(indexes), body
    assert unframe(frame(id, indexes) + body, lambda _: PROTOBUF) == expected
    assert unframe(body, lambda _: PROTOBUF, [(VALUE_HEADER, frame(id, indexes))]) == expected


@pytest.mark.parametrize(
    "written",
    [
        "",
        "7b7d",
        "000000",
        "01" + "00" * 15,
        *(f"0000000001{end}" for end in ("", "01", "04 02", "ff" * 99, "fe7f")),
    ],
)
def test_other_bytes_are_refused(written):
    with pytest.raises(InvalidEventError):
        unframe(bytes.fromhex(written), lambda _: PROTOBUF)


@pytest.mark.parametrize("server", FLAVOURS, indirect=True)
def test_their_avro_and_json_are_read(server, ours, theirs):
    found = unframe(AvroSerializer(theirs, json.dumps(ORDER))({"id": "7"}, topic()), ours.schema_by_id)
    assert fastavro.schemaless_reader(io.BytesIO(found.body), json.loads(found.schema.text)) == {"id": "7"}

    payload = JSONSerializer('{"title": "Key", "type": "object"}', theirs)({"n": 1}, topic(MessageField.KEY))
    for _ in range(2):
        found = unframe(payload, ours.schema_by_id)
        assert (found.schema.language, json.loads(found.body)) == (Language.JSON, {"n": 1})
    assert server.requests.count("GET /schemas/ids/2") == 1


def test_their_guid_in_a_header_is_read(ours, theirs):
    context, conf = topic(MessageField.KEY), {"schema.id.serializer": header_schema_id_serializer}
    payload = AvroSerializer(theirs, json.dumps(ORDER), conf=conf)({"id": "7"}, context)
    found = unframe(payload, ours.schema_by_id, context.headers, KEY_HEADER)
    assert isinstance(found.id, UUID)
    assert (found.body, found.schema) == (payload, ours.schema_by_id(found.id))
    assert json.loads(found.schema.text)["name"] == "Order"


def test_protobuf_goes_both_ways(ours, theirs):
    classes = message_factory.GetMessages(descriptors(FLEET, {}))
    stop = classes["fleet.Trip"].Stop(city="Ghent")
    found = unframe(ProtobufSerializer(type(stop), theirs)(stop, topic()), ours.schema_by_id)
    assert (message_name(found.schema, found.indexes), found.body) == (
        "fleet.Trip.Stop",
        stop.SerializeToString(),
    )

    payload = frame(ours.register("trips-value", PROTOBUF), [1, 0]) + found.body
    assert ProtobufDeserializer(type(stop), schema_registry_client=theirs)(payload, topic()).city == "Ghent"


@pytest.mark.parametrize("server", FLAVOURS, indirect=True)
def test_what_we_register_is_read_by_them(server, ours, theirs):
    flat = {"Address": avro(record("Address", city="City")), "City": avro(record("City", "name"))}
    schema = avro(record("Order", to="Address"), **flat)
    number = ours.register("orders-value", schema)
    assert ours.register("orders-value", schema) == number
    assert [each.name for each in theirs.get_latest_version("Address").schema.references] == ["City"]
    assert AvroDeserializer(theirs)(frame(number) + b"\x02A", topic()) == {"to": {"city": {"name": "A"}}}
    assert ours.latest("orders-value") == (number, 1, ours.schema_by_id(number))


def test_what_the_registry_lacks_or_refuses(ours):
    assert ours.latest("orders-value") is None
    with pytest.raises(InputError, match="no schema of this id"):
        ours.schema_by_id(9)
    ours.register("orders-value", avro(ORDER))
    with pytest.raises(InputError, match="refuses a schema for orders-value: Incompatible"):
        ours.register("orders-value", avro(record("Order", id="int")))
    with pytest.raises(InputError, match="not XSD"):
        ours.register("orders-value", Schema(Language.XSD, "<schema/>"))
