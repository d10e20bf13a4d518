"""Files that are written and read back by each format's own library, through a Dagster run."""

import io
import json

import cbor2
import msgpack
from google.protobuf import descriptor_pb2, message_factory, proto
from google.protobuf.json_format import MessageToDict
from pynimcodec import cbc

from catalog_pipeline_tests.support import fields, places_holding

PEOPLE = [{"visits": number, "email": f"{name}@example.org"} for number, name in enumerate(("ivo", "una"), 1)]
PROTO = 'syntax = "proto3"; message Person { int32 visits = 1; string email = 2; }'
CBC = """{"messages": [{"name": "person", "messageKey": 49152, "direction": "UPLINK", "fields": [
    {"name": "visits", "type": "uint", "size": 8}, {"name": "email", "type": "string", "size": 60}]}]}"""


def person_class():
    file = descriptor_pb2.FileDescriptorProto(name="person.proto", syntax="proto3")
    message = file.message_type.add(name="Person")
    message.field.add(name="visits", number=1, type="TYPE_INT32")
    message.field.add(name="email", number=2, type="TYPE_STRING")
    return message_factory.GetMessages([file])["Person"]


def test_protobuf_cbor_messagepack_and_cbc_files_are_discovered_and_masked(project):
    person, delimited = person_class(), io.BytesIO()
    for record in PEOPLE:
        proto.serialize_length_prefixed(person(**record), delimited)
    project.write({"radio.cbc.json": CBC, "wire.proto": PROTO})
    layout = cbc.create_message(json.loads(CBC)["messages"][0])
    project.write(
        {
            "wire.pb": delimited.getvalue(),
            "sensor.cbor": cbor2.dumps(PEOPLE),
            "cache.msgpack": msgpack.packb(PEOPLE),
            "radio.cbc": layout.encode({"name": "person", "value": PEOPLE[0]}, nim=True),
        }
    )

    result = project.command("run", "--json")

    assert result.code == 0, result.err
    found = {
        dataset["format"]: fields(dataset)["email"]["classification"] for dataset in result.json["datasets"]
    }
    assert found == dict.fromkeys(("protobuf", "cbor", "msgpack", "cbc"), "EMAIL")
    masked = cbor2.loads((project.masked / "sensor.cbor").read_bytes())
    assert [(record["visits"], "@" in record["email"]) for record in masked] == [(1, True), (2, True)]
    assert msgpack.unpackb((project.masked / "cache.msgpack").read_bytes()) == masked
    with (project.masked / "wire.pb").open("rb") as stream:
        assert [MessageToDict(proto.parse_length_prefixed(person, stream)) for _ in PEOPLE] == masked
    assert layout.decode((project.masked / "radio.cbc").read_bytes(), nim=True)["value"] == masked[0]
    assert [places_holding(record["email"], project.masked) for record in PEOPLE] == [[], []]
