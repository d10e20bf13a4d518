"""Protobuf and CBC files, which are read by the schema beside them."""

import gzip
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

import catalog_pipeline
from catalog_pipeline_tests.formats.binary import PROTO3, cbc, codec_of, field, read_all
from catalog_pipeline_tests.formats.protos import delimited, descriptor_set, message_class, read_delimited
from catalog_pipeline_tests.support import KEY, copies, fields, mask, places_holding, scan, write

IVO, UNA = "ivo@example.org", "una@example.org"
STAFF = (
    PROTO3
    + """import "google/protobuf/any.proto"; import "google/protobuf/struct.proto";
    import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
    // Ask the depot's office.
    message Staff {
      enum Shift { DAY = 0; NIGHT = 1; }
      string email = 1; Staff boss = 2; Shift shift = 3; optional float load = 4;
      map<string, int32> visits = 5;
      google.protobuf.Timestamp birth_date = 6; google.protobuf.Timestamp seen = 7; bytes blob = 8;
      google.protobuf.Any more = 9; google.protobuf.Struct extra = 10;
      google.protobuf.StringValue last_name = 11;
      repeated string aliases = 12; uint32 phone = 13;
    }"""
)
Staff = message_class(STAFF, "Staff")
PEOPLE = delimited([Staff(email=IVO), Staff(email=UNA)])
OTHER = PROTO3 + "message Van { int32 wheels = 1; }"


def masked(*messages, tail=b""):
    report = mask({"staff.proto": STAFF, "staff.pb": delimited(messages) + tail})
    assert report["problems"] == []
    return read_delimited(Staff, Path("out/staff.pb").read_bytes()), json.dumps(report["warnings"])


def test_personal_values_are_masked_at_every_depth_and_the_rest_is_kept():
    original = Staff(email=IVO, shift=7, load=0.1, seen={"seconds": 9, "nanos": 1}, blob=b"\xff\0\x01")
    original.boss.boss.email, original.last_name.value, original.phone = UNA, "Brandl", 2079460733
    original.birth_date = datetime(1961, 2, 17, tzinfo=UTC)
    original.visits[UNA] = 3
    original.aliases.append(UNA)
    original.extra.update({"first_name": "Zdenka", "n": [1, None, 2.5]})
    [copy, empty], _ = masked(original, Staff())
    assert [places_holding(text, "out") for text in (IVO, UNA, "Brandl", "Zdenka", "depot's")] == [[]] * 5
    assert "@" in copy.boss.boss.email
    assert copy.birth_date != original.birth_date
    assert copy.phone != original.phone
    for name in ("shift", "load", "seen", "blob"):
        assert getattr(copy, name) == getattr(original, name)
    assert (list(copy.visits.values()), copy.extra["n"]) == ([3], original.extra["n"])
    assert [each.name for each, _ in empty.ListFields() if each.has_presence] == []


def test_what_cannot_be_examined_is_not_copied():
    packed = Staff(last_name={"value": "Brandl"})
    blob = packed.SerializeToString()
    first = Staff(email=IVO, blob=blob, boss={"blob": gzip.compress(blob)})
    first.more.Pack(packed)
    unknown = b"\xfa\x06\x06Brandl"
    copy, warnings = masked(first, Staff(boss=Staff.FromString(unknown)), Staff.FromString(unknown))
    assert (len(copy), copy[0].boss.blob, places_holding("Brandl", "out")) == (3, b"", [])
    assert all(text in warnings for text in ("schema lacks", "Staff.blob", "Any.value"))


def test_compressed_bytes_are_masked_and_compressed_again():
    [copy], _ = masked(Staff(email=IVO, blob=gzip.compress(IVO.encode())))
    assert gzip.decompress(copy.blob).decode() == copy.email != IVO


def test_masked_keys_that_collide_lose_no_entry(project):
    text = PROTO3 + "message Book { map<int64, bool> calls = 1; }"
    kind = message_class(text, "Book")
    project.configure({"datasets": {"book": {"fields": {"calls.#key": {"mask": "redact"}}}}})
    project.run({"book.proto": text, "book.pb": delimited([kind(calls={71: True, 72: False})])})
    [copy] = read_delimited(kind, (project.masked / "book.pb").read_bytes())
    assert dict(copy.calls) == {0: True, 1: False}


def test_one_bare_message_is_copied_as_one():
    mask({"staff.proto": STAFF, "staff.pb": Staff(email=IVO, shift=1).SerializeToString()})
    copy = Staff.FromString(Path("out/staff.pb").read_bytes())
    assert (copy.shift, "@" in copy.email, copy.email == IVO) == (1, True, False)


@pytest.mark.parametrize(
    "schemas",
    [
        {"staff.proto": STAFF, "van.proto": OTHER},
        {"staff.desc": descriptor_set(STAFF)},
        {"schemas/Staff.proto": STAFF, "van.proto": OTHER},
        {"model.proto": STAFF.replace("Staff", "Worker")},
        {"model.proto": STAFF, "van.proto": OTHER},
        {"staff.proto": STAFF.replace("// Ask", "message Van { int32 n = 1; }\n//")},
        {
            "staff.proto": STAFF.replace("// Ask", "message Van { int32 n = 1; }\n//").replace(
                "Staff", "Worker"
            )
        },
    ],
    ids=["name", "set", "elsewhere", "only", "message", "second message", "the one that fits"],
)
def test_the_schema_is_found_as_a_user_would(schemas):
    report = scan({"staff_2026-03-01.pb": PEOPLE, **schemas})
    [dataset] = [each for each in report["datasets"] if each["name"] != "van"]
    assert (report["problems"], dataset["rows"], fields(dataset)["email"]["pii"]) == ([], 2, True)


def test_a_single_file_finds_its_schema_beside_it():
    write("in", {"staff.pb": PEOPLE, "model.proto": STAFF, "broken.proto": "message {"})
    assert catalog_pipeline.mask("in/staff.pb", "out", key=KEY)["problems"] == []
    assert (copies("out"), places_holding(IVO, "out")) == (["staff.pb"], [])


def test_a_schema_that_is_only_imported_is_no_dataset():
    order = PROTO3 + 'import "common/who.proto"; message Order { Who by = 1; }'
    who = PROTO3 + "message Who { string email = 1; }"
    report = scan(
        {"order.proto": order, "common/who.proto": who, "kinds.proto": PROTO3 + "enum K { A = 0; }"}
    )
    [dataset] = report["datasets"]
    assert (report["problems"], dataset["name"], list(fields(dataset))) == ([], "order", ["by.email"])


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"x.pb": PEOPLE}, "put a .proto"),
        ({"x.cbc": b"\1"}, "put a .cbc.json"),
        (
            {"x.pb": PEOPLE, "a.proto": STAFF, "b.proto": OTHER},
            "several schemas could describe it (a.proto, b.proto)",
        ),
        ({"x.pb": PEOPLE, "x.proto": "message {", "b.proto": OTHER}, "its schema x.proto: not a valid"),
        ({"x.pb": PEOPLE[:-3], "x.proto": STAFF}, "record 2: the file is cut short"),
        (
            {"x.cbc": b"\1\2\3", "x.cbc.json": cbc(field("n", "uint", 16)).text},
            "record 2: n: the message is cut",
        ),
    ],
)
def test_a_file_that_cannot_be_read_says_why_and_is_not_copied(files, cause):
    problems = {each["file"]: each["message"] for each in mask(files)["problems"]}
    assert cause in problems[next(iter(files))]
    assert copies("out") == []


def test_a_schema_that_changes_after_the_crawl_is_not_used(project):
    project.crawl({"staff.proto": STAFF, "staff.pb": PEOPLE})
    project.write({"staff.proto": STAFF.replace("string email", "string colour")})
    project.mask()
    assert copies(project.masked) == []
    project.run()
    assert (copies(project.masked), places_holding(IVO, project.masked)) == (["staff.pb"], [])


@pytest.mark.parametrize("dialect", ["viasat", "maps"])
def test_masked_cbc_values_fit_their_bits(dialect):
    schema = cbc(
        field("speed", "uint", 7, optional=True),
        field("email", "string", 60),
        field("last_name", "string", 2),
        field("latitude", "int", 18, encalc="v*1000"),
        field("phone", "uint", 31, min=2079460733, max=2079460733 + 1),
        field("birth_date", "int", 32, encalc="v/1000", timestamp=True),
        dialect=dialect,
        messageKey=49152,
    )
    codec = codec_of(schema)
    ivo = {"email": IVO, "last_name": "Xu", "latitude": 51.507, "phone": 2079460734}
    ivo["birth_date"] = datetime(1961, 2, 17, tzinfo=UTC)
    content = codec.encode(ivo | {"speed": 99}) + codec.encode(ivo)
    assert mask({"pings.cbc.json": schema.text, "pings.cbc": content})["problems"] == []
    (first, second), rejects = read_all(codec, Path("out/pings.cbc").read_bytes())
    assert (rejects, first) == ([], second | {"speed": 99})
    assert [name for name in ivo if second[name] == ivo[name]] == []
    assert ("@" in first["email"], first["last_name"], first["phone"]) == (True, "Vo", 2079460733)


def test_a_cbc_file_of_several_messages_is_masked_whole():
    rows = field("crew", "array", 4, fields=[field("email", "string", 60), field("on", "bool")])
    messages = [{"name": "Crew", "messageKey": 1, "fields": [rows]}]
    messages += [{"name": "State", "messageKey": 2, "fields": [field("e", "enum", 8, enum=["A"])]}]
    crew = codec_of(cbc(rows, messageKey=1)).encode({"crew": [{"email": IVO, "on": True}]})
    report = mask({"log.cbc.json": json.dumps({"messages": messages}), "log.cbc": crew + b"\0\2\x09"})
    assert fields(report["datasets"][0])["Crew.crew.email"]["pii"]
    assert Path("out/log.cbc").read_bytes().endswith(b"\0\2\x09")
    assert places_holding(IVO, "out") == []
