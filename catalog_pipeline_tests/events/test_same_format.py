"""From a format to itself nothing changes, but what a transform is told to change."""

import json
from pathlib import Path
from random import Random

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from catalog_pipeline import convert
from catalog_pipeline.events.payloads import read_events
from catalog_pipeline_tests.events.look_alikes import (
    ROWS,
    SECRET,
    STRUCTURED,
    Avro,
    Cbc,
    Parquet,
    Protobuf,
    avro_record,
)
from catalog_pipeline_tests.formats.protos import delimited

pytestmark = pytest.mark.filterwarnings("ignore::avro.errors.IgnoredLogicalType")
SEEDS = range(3)


def each_of(formats):
    return pytest.mark.parametrize("format", formats, ids=lambda format: format.suffix)


@pytest.fixture(autouse=True)
def mask_key(monkeypatch):
    monkeypatch.setenv("CATALOG_PIPELINE_MASK_KEY", "a key that only these tests ever use")


def converted(format, seed, **options):
    """Return what an independent library reads in a new file, and in its conversion."""
    source, out = Path(f"in{seed}.{format.suffix}"), Path(f"out{seed}/out.{format.suffix}")
    format.write(source, Random(seed))
    result = convert(source, out, **options)
    assert result["rejected"] == 0
    assert options or result["warnings"] == []
    assert len(list(read_events(out))) == result["passed"]  # by the schema that is in it or beside it
    return format.read(source), format.read(out)


def assert_same(records, expected):
    """Equality alone would take 2 for 2.0, and ignore the order of keys."""
    assert records == expected
    assert repr(records) == repr(expected)


@each_of([*STRUCTURED, Cbc()])
def test_nothing_changes(format):
    for seed in SEEDS:
        (about, records), (new_about, new_records) = converted(format, seed)
        assert (len(records), new_about) == (ROWS, about)
        assert_same(new_records, records)


@each_of([*STRUCTURED, Cbc()])
def test_a_filter_changes_nothing_in_the_events_that_it_keeps(format):
    for seed in SEEDS:
        (about, records), (new_about, new_records) = converted(format, seed, where="id % 3 = 1")
        assert new_about == about
        assert_same(new_records, records[1::3])


@each_of(STRUCTURED)
def test_transforms_leave_the_other_fields_as_they_were(format):
    label = "label" if format.suffix == "csv" else "box.label"
    transforms = [{"rename": {"note": "title"}}, {"drop": label}, {"enrich": {"constants": {"shop": "web"}}}]
    for seed in SEEDS:
        (_, records), (_, new_records) = converted(format, seed, where="id > 1", transform=transforms)
        for record in records:
            del record.get("box", record)["label"]
        for record in new_records:
            assert record.pop("shop", None) or format.suffix == "pb"
        titles = {} if format.suffix == "pb" else {"note": "title"}
        assert_same(
            new_records, [{titles.get(name, name): each for name, each in old.items()} for old in records[2:]]
        )


@each_of(STRUCTURED)
def test_a_mask_leaves_the_other_fields_and_no_metadata_that_quotes_a_value(format):
    label = "label" if format.suffix == "csv" else "box.label"
    (_, records), (about, new_records) = converted(format, 0, transform=[{"mask": {label: "redact"}}])
    assert SECRET not in repr([about, new_records])
    assert not any(SECRET.encode() in path.read_bytes() for path in Path("out0").iterdir())
    for record in (*records, *new_records):
        del record.get("box", record)["label"]
    assert_same(new_records, records)


@each_of([each for each in STRUCTURED if each.suffix != "csv"])
@pytest.mark.parametrize(
    "transforms",
    [
        [{"mask": {"box.label": "redact"}}, {"flatten": True}],
        [{"extract": {"crate": "box"}}, {"mask": {"crate": "redact"}}],
        [{"rename": {"box": "note", "note": "box"}}, {"drop": "note"}],
        [{"extract": ["id"]}],
    ],
)
def test_what_is_masked_or_dropped_never_comes_back_from_the_original(format, transforms):
    format.write(source := Path(f"in.{format.suffix}"), Random(0))
    assert convert(source, f"out.{format.suffix}", transform=transforms)["passed"] == ROWS
    assert SECRET not in repr([event.value for event in read_events(f"out.{format.suffix}")])


def test_a_part_of_a_mixed_field_or_a_map_is_extracted_alone():
    Path("in.jsonl").write_text(
        '{"m": {"a": 1.50, "b": "x"}, "k": {"7": {"n": 1}, "8": {"n": 2}}}\n{"m": 2, "k": {}}'
    )
    convert("in.jsonl", "out.jsonl", transform=[{"extract": {"a": "m.a", "k": "k.8"}}], read={"maps": ["k"]})
    assert json.loads(Path("out.jsonl").read_text().splitlines()[0]) == {"a": 1.5, "k": {"n": 2}}


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({"to_schema": "new.avsc"}, "move"),
        ({"schema": "new.avsc"}, "move"),
        ({"transform": [{"translate": "new.avsc"}]}, "move"),
        ({"transform": [{"convert": {"move.cents": "string"}}]}, "move"),
        ({"transform": [{"mask": {"move.cents": "redact"}}, {"rename": {"move": "step"}}]}, "step"),
    ],
)
def test_a_branch_goes_by_its_name_under_any_avro_schema(options, key):
    names = ["Withdrawal", "Deposit", "Withdrawal"]
    with Path("in.avro").open("wb") as out:
        fastavro.writer(
            out, avro_record("M", move=list(Avro.MOVES)), [{"move": (name, {"cents": 5})} for name in names]
        )
    Path("new.avsc").write_text(json.dumps(avro_record("M", move=["null", *reversed(Avro.MOVES)])))
    convert("in.avro", "out.avro", **options)
    with Path("out.avro").open("rb") as stream:
        assert [each[key][0] for each in fastavro.reader(stream, return_record_name=True)] == names


def test_geoparquet_follows_its_column_and_loses_its_bounds_to_a_mask():
    def geo(*transforms):
        convert("in.parquet", "out.parquet", transform=transforms)
        return json.loads(pq.read_schema("out.parquet").metadata.get(b"geo", "null"))

    Parquet().write(Path("in.parquet"), Random(0))
    assert geo({"drop": "note"}) == Parquet.GEO
    assert geo({"rename": {"shape": "spot"}})["columns"] == {"spot": Parquet.GEO["columns"]["shape"]}
    assert geo({"mask": {"note": "redact"}})["columns"] == {
        "shape": {"encoding": "WKB", "geometry_types": ["Point"]}
    }
    assert geo({"drop": "shape"}) is None


def test_a_change_inside_parquet_lists_and_maps_keeps_the_types_beside_it():
    item = pa.struct([("sku", pa.string()), ("qty", pa.uint8())])
    lines = pa.array([[{"sku": "a", "qty": 1}, None], None, [{"sku": "b", "qty": 2}]], pa.large_list(item))
    by_name = pa.array([[("k", {"sku": "a", "qty": 1})], [], None], pa.map_(pa.string(), item))
    pq.write_table(pa.table({"id": [0, 1, 2], "lines": lines, "by_name": by_name}), "in.parquet")
    convert(
        "in.parquet",
        "out.parquet",
        where="id <> 1",
        transform=[{"drop": ["lines.sku", "by_name.#value.sku"]}],
    )
    table = pq.read_table("out.parquet")
    assert table["lines"].to_pylist() == [[{"qty": 1}, None], [{"qty": 2}]]
    assert table["by_name"].to_pylist() == [[("k", {"qty": 1})], None]
    assert (
        table["lines"].type.value_type == table["by_name"].type.item_type == pa.struct([("qty", pa.uint8())])
    )


def test_parquet_keeps_what_no_typed_event_holds():
    twice = pa.array([[("k", 1), ("k", 2)]] * 2, pa.map_(pa.string(), pa.int8()))
    table = pa.table({"id": [0, 1], "far": pa.array([2**60, 0], pa.timestamp("ms", "UTC")), "twice": twice})
    pq.write_table(table, "in.parquet")
    convert("in.parquet", "out.parquet", where="id = 0")
    assert pq.read_table("out.parquet").equals(pq.read_table("in.parquet")[:1])


def test_protobuf_keeps_unknown_fields_unless_a_transform_would_have_to_vouch_for_them():
    newer = Protobuf.kind("string added = 99;")
    messages = [newer(id=id, added=SECRET, size=77) for id in range(2)]
    Path("in.proto").write_text(Protobuf.PROTO % "")
    Path("in.pb").write_bytes(delimited(messages))
    convert("in.pb", "out.pb", where="id = 1")
    assert Path("out.pb").read_bytes() == delimited(messages[1:])
    assert convert("in.pb", "out.pb", transform=[{"mask": {"note": "redact"}}])["rejected"] == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{\n  "order": 7.0,\n  "items": []\n}\n'),
        ("a.json", '{"count": 2, "items": [{"a": 1.0}, {"a": 2}], "next": null}'),
        ("a.json", '[["sku", "qty"], ["bolt", 1], ["nut", 2.50]]'),
        ("a.json", '{"a": 1}\n{"a": 2}\n'),
        ("a.json", "[]"),
        ("a.csv", 'Stock list\r\n\r\nsku;qty\r\n"bolt";01\r\nnut;2\r\n'),
        ("a.csv", "1,2.50\n2,3\n"),
        ("a.csv", "a,b,c\n,,\n1,2\n4,5,6\r\n,,\n\na,b,c\n7,8,9\n,,\n\n"),
        ("a.csv", "a,b\r\n1,2\r\n\r\n3,4"),
        ("a.jsonl", '[{"a":1},{"a":2}]\n'),
        ("a.jsonl", '["a","b"]\n[3,4]\n[5,6]\n'),
        ("a.xml", '<!DOCTYPE r SYSTEM "r.dtd"><r><i>1</i><i>2</i></r>'),
        ("a.xml", '<?xml version="1.0" standalone="no"?><!--a--><order id="7">1<!--b-->2</order>\n<?c d?>'),
        (
            "a.xml",
            "<?style a?>\n<!DOCTYPE rows [<!ELEMENT n ANY>]><rows><!--a--><row><n>1<?cut here?>2</n></row>"
            "<?record?><row><!--<row>--><n>3</n></row></rows> <!--z-->\n",
        ),
        (
            "a.xml",
            '<?xml version="1.0" encoding="UTF-8"?>\n<order id="07"><depot>N</depot><item/><item/></order>\n',
        ),
    ],
)
def test_the_layout_of_a_file_is_kept(name, text):
    Path(name).write_bytes(text.encode())
    convert(name, f"out/{name}")
    assert Path("out", name).read_bytes().decode() == text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "id,note\n" + "".join(f"{id},{'x' * 900}\n,\n\n" for id in range(5000))),
        (
            "a.xml",
            "<rows>" + f"<row><id>1<!--{7:900}--></id></row><?a b?>" * 1500 + "</rows>",
        ),
        ("a.xml", '<order id="7">' + f"<n><!--{7:900}-->1</n>" * 2500 + "</order><!--z-->"),
    ],
    ids=["rows", "records", "document"],
)
def test_what_stands_between_the_events_of_a_long_file_is_kept(name, text):
    Path(name).write_bytes(text.encode())
    assert convert(name, f"out/{name}")["warnings"] == []
    assert Path("out", name).read_bytes() == text.encode()


def test_a_comment_is_no_part_of_a_value_and_does_not_outlast_a_mask():
    text = (
        f'<!DOCTYPE rows SYSTEM "r.dtd"><rows><row><n>1<!--{SECRET}-->2</n></row><row><n>1</n></row></rows>'
    )
    Path("in.xml").write_text(text)
    convert("in.xml", "out.xml", where="n = 12")
    assert Path("out.xml").read_text() == text.replace("<row><n>1</n></row>", "")
    warnings = convert("in.xml", "out.xml", transform=[{"mask": {"n": "redact"}}])["warnings"]
    assert SECRET not in Path("out.xml").read_text()
    assert "DOCTYPE" in warnings[-1]


def test_native_text_keeps_its_spelling():
    Path("n.native").write_text("NUMERIC_STRING")
    Path("in.txt").write_text("007\n1e3\n3.10\n")
    convert("in.txt", "out.txt", schema="n.native", from_format="native", to_format="native")
    assert Path("out.txt").read_text() == "007\n1e3\n3.10\n"
