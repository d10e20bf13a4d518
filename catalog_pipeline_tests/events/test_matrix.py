import json
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

import fastavro
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from catalog_pipeline.events.conversion import convert
from catalog_pipeline.events.matrix import cbc_schema
from catalog_pipeline.model.types import Kind
from catalog_pipeline_tests.support import REPOSITORY, run_command

INT32 = st.integers(-(2**31), 2**31 - 1)
# XML has no way to write control characters, and says so.
TEXT = st.text(st.characters(exclude_categories=("Cs", "Cc", "Cn"), include_characters="\n\t\r"), max_size=12)
MOMENTS = st.integers(-(10**12), 10**13).map(
    lambda ms: datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=ms)
)
ELEVEN = {
    Kind.STRING: ("string", TEXT | st.sampled_from(["", " ", "00417", "null", "=1+1", '"a,b"', "<a>&"])),
    Kind.INT32: ("int", INT32),
    Kind.INT64: ("long", st.integers(-(2**63), 2**63 - 1)),
    Kind.FLOAT32: ("float", st.floats(width=32, allow_nan=False)),
    Kind.FLOAT64: ("double", st.floats(allow_nan=False)),
    Kind.BOOLEAN: ("boolean", st.booleans()),
    Kind.BYTES: ("bytes", st.binary(max_size=8)),
    Kind.ARRAY: ({"type": "array", "items": "int"}, st.lists(INT32, max_size=3)),
    Kind.RECORD: (
        {"type": "record", "name": "Inner", "fields": [{"name": "n", "type": "int"}]},
        st.fixed_dictionaries({"n": INT32}),
    ),
    Kind.ENUM: (
        {"type": "enum", "name": "Level", "symbols": ["LOW", "HIGH"]},
        st.sampled_from(["LOW", "HIGH"]),
    ),
    Kind.TIMESTAMP: ({"type": "long", "logicalType": "timestamp-millis"}, MOMENTS),
}
FIELDS = [{"name": kind.value, "type": type} for kind, (type, _) in ELEVEN.items()]
AVRO = {"type": "record", "name": "All", "fields": FIELDS}
EVENTS = st.fixed_dictionaries({kind.value: values for kind, (_, values) in ELEVEN.items()})
STRUCTURED = ("avro", "cbc", "cbor", "csv", "json", "msgpack", "parquet", "protobuf", "xml")
SUFFIXES = {format: "pb" if format == "protobuf" else format for format in STRUCTURED}


def carry(source, name, format):
    """With the schema in the file or beside it; only CBC's must be given."""
    target = f"{name}.{SUFFIXES[format]}"
    schemas = {"schema": source.endswith(".cbc"), "to_schema": format == "cbc"}
    assert not convert(source, target, **{key: "all.cbc.json" for key in schemas if schemas[key]})["rejected"]
    return target


def read_back(source):
    convert(
        source, "back.avro", schema="all.cbc.json" if source.endswith(".cbc") else None, to_schema="all.avsc"
    )
    with Path("back.avro").open("rb") as stream:
        return list(fastavro.reader(stream))


@pytest.fixture(scope="module")
def events():
    """Many events in one file cost far less than one event in each of many."""
    drawn = []

    @settings(
        derandomize=True,
        deadline=None,
        database=None,
        max_examples=60,
        suppress_health_check=list(HealthCheck),
    )
    @given(EVENTS)
    def draw(event):
        drawn.append(event)

    draw()
    return drawn


@pytest.mark.parametrize(("one", "other"), list(product(STRUCTURED, repeat=2)))
def test_all_eleven_types_go_through_each_pair_of_formats_and_back(events, one, other):
    Path("all.avsc").write_text(json.dumps(AVRO))
    Path("all.cbc.json").write_text(cbc_schema(list(ELEVEN)).text)
    with Path("start.avro").open("wb") as stream:
        fastavro.writer(stream, AVRO, events)
    there = carry(carry("start.avro", "first", one), "second", other)
    assert read_back(carry(there, "third", one)) == events


def test_the_documented_matrix_is_what_the_code_does(capsys):
    matrix = run_command(capsys, "formats", "--json").json
    rows = [["Type", *STRUCTURED], *([name, *cells.values()] for name, cells in matrix.items())]
    head, *body = ["| " + " | ".join(row) + " |\n" for row in rows]
    table = "".join([head, "|---" * len(rows[0]) + "|\n", *body])
    assert table in (REPOSITORY / "docs" / "events.md").read_text(), table
    assert not any("no" in matrix[kind].values() for kind in ELEVEN)
