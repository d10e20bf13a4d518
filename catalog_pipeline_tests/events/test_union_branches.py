"""A branch of an Avro union survives a trip through another format, or the value is refused."""

import json
from pathlib import Path

import fastavro
import pytest

from catalog_pipeline import convert
from catalog_pipeline.model.errors import InputError
from catalog_pipeline_tests.events.look_alikes import avro_record, named

MOVES = [avro_record("bank.Credit", cents="long"), avro_record("bank.Debit", cents="long")]
SCHEMA = avro_record(
    "Entry",
    moves={"type": "array", "items": MOVES},
    last=["null", "bank.Credit", "bank.Debit"],
    mixed=["string", "bank.Credit", "bank.Debit"],
)
CREDIT, DEBIT = (("bank.Credit", {"cents": 1}), ("bank.Debit", {"cents": 1}))
ENTRIES = [
    {"moves": [DEBIT, CREDIT], "last": DEBIT, "mixed": DEBIT},
    {"moves": [], "last": None, "mixed": "none"},
]


def write_avro(schema, records):
    Path("entry.avsc").write_text(json.dumps(schema))
    with Path("in.avro").open("wb") as out:
        fastavro.writer(out, schema, records)


def read_avro(name):
    with Path(name).open("rb") as stream:
        return list(fastavro.reader(stream, return_record_name=True))


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "cbor", "csv", "xml"])
def test_look_alike_records_come_back_as_they_were(suffix):
    write_avro(SCHEMA, ENTRIES)
    convert("in.avro", f"between.{suffix}")
    convert(f"between.{suffix}", "out.avro", to_schema="entry.avsc")
    assert read_avro("out.avro") == ENTRIES


def test_a_filter_sees_the_branch_of_a_whole_event():
    write_avro(MOVES, [CREDIT, DEBIT])
    convert("in.avro", "out.jsonl", where="\"#branch\" = 'bank.Debit'")
    assert json.loads(Path("out.jsonl").read_text()) == {"cents": 1, "#branch": "bank.Debit"}


@pytest.mark.parametrize(
    ("branches", "value"),
    [
        (MOVES, {"cents": 1}),
        (
            [avro_record(name, cents="long", **{name: ["null", "int"]}) for name in ("Credit", "Debit")],
            {"cents": 1},
        ),
        ([named("enum", name, symbols=["OPEN"]) for name in ("Credit", "Debit")], "OPEN"),
    ],
)
def test_a_value_that_fits_several_branches_is_refused(branches, value):
    write_avro(avro_record("Entry", move=branches), [])
    Path("in.jsonl").write_text(json.dumps({"move": value}))
    with pytest.raises(InputError, match=r"move: fits both .*Credit and .*Debit"):
        convert("in.jsonl", "out.avro", to_schema="entry.avsc")
