import base64
import gzip
import json
import stat
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import fastavro
import pytest

import catalog_pipeline
from catalog_pipeline.events.conversion import convert
from catalog_pipeline.events.payloads import Payloads, read_events
from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.workspace.repository import repository
from catalog_pipeline_tests.events.samples import ORDERS, avsc, files, jsonl, lines
from catalog_pipeline_tests.support import run_command, write

MILLIS = {"type": "long", "logicalType": "timestamp-millis"}
PROTO = 'syntax = "proto3"; message Other { string s = 1; } message Ping { int32 n = 7; }'


def values(name, **options):
    return [event.value for event in read_events(name, **options)]


def test_a_file_is_filtered_into_another_format(capsys):
    result = run_command(
        capsys, "convert", jsonl("in.jsonl", ORDERS), "out.avro", "--where", "total > 100", "--json"
    )
    assert (result.code, result.err) == (0, "")
    assert [result.json[name] for name in ("read", "filtered", "passed", "rejected")] == [3, 2, 1, 0]
    with Path("out.avro").open("rb") as stream:
        assert [order["id"] for order in fastavro.reader(stream)] == [2]
    assert files() == ["in.jsonl", "out.avro"]


def test_suffixes_and_options_choose_the_format():
    convert(jsonl("in.jsonl", [{"a": "x y", "n": 1}]), "new/out.tsv.gz")
    assert gzip.decompress(Path("new/out.tsv.gz").read_bytes()).decode().splitlines() == ["a\tn", "x y\t1"]
    convert("new/out.tsv.gz", "out.dat", to_format="msgpack")
    assert values("out.dat", format="msgpack") == [{"a": "x y", "n": 1}]
    with pytest.raises(ConfigError, match="give --to"):
        convert("in.jsonl", "out.dat")


def test_a_cell_that_is_to_end_as_text_keeps_its_spelling():
    Path("in.csv").write_text("fee,flag,note,n\n4,TRUE,,1\n3.10,false,x,2\n")
    convert(
        "in.csv", "out.avro", to_schema=avsc("t.avsc", fee="string", flag="string", note="string", n="int")
    )
    assert values("out.avro")[0] == {"fee": "4", "flag": "TRUE", "note": "", "n": 1}


def test_invalid_input_goes_to_a_private_dead_letter_file(capsys):
    Path("in.jsonl").write_text('{"n": 1}\n{"n": "ivo@example.org"}\n{"n": 3}\n{}\n')
    arguments = ["convert", "in.jsonl", "out.jsonl", "--schema", avsc("s.avsc", n="int")]
    result = run_command(capsys, *arguments)
    assert result.code == 1
    assert "event 2: n: expected int32" in result.err
    assert "ivo" not in result.err + result.out
    assert lines("out.jsonl") == [{"n": 1}, {"n": 3}]
    letters = Path("out.jsonl.dead-letters.jsonl")
    assert [(each["position"], each["field"]) for each in lines(letters)] == [(2, "n"), (4, "n")]
    assert "ivo@example.org" in str(lines(letters)[0]["payload"])
    assert stat.S_IMODE(letters.stat().st_mode) == 0o600

    jsonl("in.jsonl", [{"n": 1}])
    assert run_command(capsys, *arguments).code == 0
    assert not letters.exists()


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"n": 2**40}, "n: is out of the range"),
        ({"n": 1, "more": "x"}, "more: is not in the target's schema"),
    ],
)
def test_a_value_that_would_not_survive_leaves_everything_as_it_was(capsys, bad, message):
    Path("out.avro").write_text("yesterday")
    jsonl("in.jsonl", [{"n": 1, "more": None}, bad])
    result = run_command(capsys, "convert", "in.jsonl", "out.avro", "--to-schema", avsc("t.avsc", n="int"))
    assert result.code == 1
    assert f"event 2 would not survive, so nothing was written: {message}" in result.err
    assert Path("out.avro").read_text() == "yesterday"
    assert files() == ["in.jsonl", "out.avro", "t.avsc"]


@pytest.mark.parametrize(
    ("name", "beside"),
    [("x.csv", "x.schema.json"), ("x.json.gz", "x.schema.json"), ("x.xml", "x.xsd"), ("x.pb", "x.proto")],
)
def test_the_schema_beside_a_file_is_found_again_and_by_the_crawler(name, beside):
    schema = avsc("s.avsc", code="string", seen=MILLIS, blob="bytes")
    jsonl("in.jsonl", [{"code": "17", "seen": "2026-03-01T00:00:00Z", "blob": "AP8="}])
    assert convert("in.jsonl", f"out/{name}", schema=schema)["output"]["schema"] == f"out/{beside}"
    assert values(f"out/{name}") == [
        {"code": "17", "seen": datetime(2026, 3, 1, tzinfo=UTC), "blob": b"\0\xff"}
    ]
    report = catalog_pipeline.scan(
        write("in", {each: Path("out", each).read_bytes() for each in (name, beside)})
    )
    assert (report["problems"], [dataset["rows"] for dataset in report["datasets"]]) == ([], [1])


def test_a_schema_that_is_not_ours_or_that_another_file_needs_is_never_replaced():
    Path("own.proto").write_text(PROTO)
    assert convert(jsonl("in.jsonl", [{"n": 1}]), "own.pb")["output"]["schema"] == "own.pb.proto"
    assert (Path("own.proto").read_text(), values("own.pb")) == (PROTO, [{"n": 1}])

    convert("in.jsonl", "x.json")
    assert convert("in.jsonl", "x.cbor")["output"]["schema"] == "x.schema.json"
    convert("in.jsonl", "x.cbor", transform=[{"rename": {"n": "m"}}])
    assert (values("x.json"), values("x.cbor")) == ([{"n": 1}], [{"m": 1}])
    assert Path("x.cbor.schema.json").exists()


def test_a_schema_beside_a_file_describes_no_other_and_does_not_outlive_it():
    convert(jsonl("x.jsonl", [{"n": 1, "m": 2}]), "x.json", transform=[{"drop": "m"}])
    assert values("x.jsonl") == [{"n": 1, "m": 2}]
    convert("x.jsonl", "x.json")
    assert values("x.json") == [{"n": 1, "m": 2}]
    Path("t.json").write_text(json.dumps({"type": "object", "properties": {"n": {}, "m": {}}}))
    convert("x.jsonl", "x.json", to_schema="t.json")
    assert files() == ["t.json", "x.json", "x.jsonl"]


def test_the_inputs_schema_is_kept_unless_a_transform_changes_the_type():
    Path("s.proto").write_text(PROTO)
    convert(jsonl("in.jsonl", [{"n": 1}]), "a.pb", to_schema="s.proto", message="Ping")
    convert("a.pb", "b.pb", schema="s.proto", message="Ping", where="n = 1")
    assert Path("a.pb").read_bytes() == Path("b.pb").read_bytes() == b"\x02\x38\x01"
    assert values("b.pb") == [{"n": 1}]
    convert("b.pb", "c.pb", transform=[{"rename": {"n": "m"}}])
    assert Path("c.pb").read_bytes() == b"\x02\x38\x01"  # the field keeps its number
    assert values("c.pb") == [{"m": 1}]


@pytest.mark.parametrize("suffix", ["cbc", "xml", "cbor"])
def test_a_kept_schema_can_be_kept_again(suffix):
    layout = {
        "messages": [{"name": "M", "messageKey": 49152, "fields": [{"name": "n", "type": "int", "size": 8}]}]
    }
    Path("m.cbc.json").write_text(json.dumps(layout))
    convert(jsonl("in.jsonl", [{"n": 1}]), f"a.{suffix}", to_schema="m.cbc.json")
    convert(f"a.{suffix}", f"b.{suffix}", schema="m.cbc.json" if suffix == "cbc" else None)
    beside = convert(f"b.{suffix}", f"c.{suffix}")["output"]["schema"]
    assert values(f"c.{suffix}") == [{"n": 1}]
    assert Path(beside).read_text().count("Written by") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in.jsonl", "out.cbc"], "never derived"),
        (["in.jsonl", "./in.jsonl"], "is an input"),
        (["in.jsonl", "s.json", "--schema", "s.json"], "is an input"),
        (["in.jsonl", "folder.json"], "not a regular file"),
        (["none.csv", "out.json"], "does not exist"),
        (["in.pb", "out.json"], "does not describe itself"),
        (["in.jsonl", "out.json", "--schema", "none.avsc"], "does not exist"),
        (["in.jsonl", "out.json", "--schema", "bad.avsc"], "bad.avsc: not a valid Avro schema"),
        (["in.jsonl", "out.json", "--schema", "avro.json"], "end in .avsc"),
        (["in.jsonl", "out.json", "--from", "jsno"], "did you mean 'json"),
        (["in.jsonl", "out.json", "--where", "m = 1"], "where: there is no field m"),
        (["in.jsonl", "out.json", "--transform", "s.json"], "give a list of transforms"),
        (["in.jsonl", "out.json", "--topic", "t"], "give --config"),
        (["in.jsonl", "out.avro", "--from", "raw"], "is RAW and has no fields"),
    ],
)
def test_a_wrong_call_says_why_and_writes_nothing(capsys, arguments, message):
    given = {"in.jsonl": '{"n": 1}', "in.pb": "", "s.json": '{"type": "object"}', "bad.avsc": '{"type": "x"}'}
    given["avro.json"] = '{"type": "record", "name": "Row", "fields": []}'
    write(".", {**given, "folder.json/a": ""})
    before = files()
    result = run_command(capsys, "convert", *arguments)
    assert (result.code, files()) == (2, before)
    assert message in result.err


def test_a_topic_gives_the_schema_and_without_a_binding_it_is_raw(project):
    Path("s.proto").write_text(PROTO)
    Path("in.bin").write_bytes(b"\x02\x38\x01")
    refused = project.command("convert", "in.bin", "out.csv", "--topic", "fleet/1")
    assert refused.code == 2
    assert "no schema is bound to the topic fleet/1" in refused.err
    assert (
        project.command(
            "convert", "in.bin", "raw.jsonl", "--topic", "fleet/1", "--where", "payload LIKE '_8_'"
        ).code
        == 0
    )
    assert lines("raw.jsonl") == [{"payload": base64.b64encode(b"\x02\x38\x01").decode()}]

    payloads = Payloads(config=project.file)
    assert payloads.decode(b"\x38\x05", "fleet/1").value == {"payload": b"\x38\x05"}
    schemas = repository(project.workspace)
    schemas.register_file("ping", Path("s.proto"), None, "Ping")
    schemas.bind("fleet/.*", "ping", is_pattern=True)
    assert project.command("convert", "in.bin", "out.jsonl", "--topic", "fleet/1").code == 0
    assert (
        lines("out.jsonl")
        == values("in.bin", schema="ping@1", format="protobuf", config=project.file)
        == [{"n": 1}]
    )
    assert Payloads(config=project.file).decode(b"\x38\x05", "fleet/1").value == {"n": 5}


def test_an_event_has_types_paths_and_epoch_milliseconds():
    schema = avsc("s.avsc", seen=MILLIS, who={"type": "array", "items": "string"})
    event = Payloads(schema=schema, format="json").decode(
        b'{"seen": "1970-01-01T01:00:01+01:00", "who": ["Ivo"]}'
    )
    assert (event.epoch_millis("seen"), event.type_of("who"), event.get("who")) == (
        1000,
        "array<string>",
        ["Ivo"],
    )
    assert "Ivo" not in repr(event)
    assert Payloads(schema=schema).encode(event) == b"\xd0\x0f\x02\x06Ivo\x00"
    with pytest.raises(ConfigError, match="did you mean seen"):
        event.get("sean")
    with pytest.raises(InputError, match="who: is required"):
        Payloads(schema=schema).encode({"seen": 0})


def test_reading_stops_at_an_invalid_event_unless_told_where_it_goes():
    with pytest.raises(InputError, match="event 2: n: expected int32"):
        values(jsonl("in.jsonl", [{"n": 1}, {"n": "x"}]), schema=avsc("s.avsc", n="int"))


def test_a_plain_conversion_loads_nothing_heavy():
    code = (
        "import sys, atexit; from catalog_pipeline.cli import main; "
        "heavy = {'dagster', 'duckdb', 'pandas', 'sqlalchemy', 'catalog_pipeline.workspace.config'}; "
        "atexit.register(lambda: print(sorted(heavy & set(sys.modules)))); main()"
    )
    command = [sys.executable, "-c", code, "convert", jsonl("in.jsonl", ORDERS), "out.avro"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.endswith("\n[]\n")
