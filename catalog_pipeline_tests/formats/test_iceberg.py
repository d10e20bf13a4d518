"""An Iceberg table's copy holds the rows of its current snapshot, and opens in pyiceberg where it lies."""

import json
import shutil
from pathlib import Path
from uuid import UUID

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.expressions import EqualTo
from pyiceberg.table import StaticTable
from pyiceberg.transforms import BucketTransform, DayTransform, TruncateTransform
from pyiceberg.types import StringType

import catalog_pipeline
from catalog_pipeline_tests.formats.lakes import (
    EMAILS,
    PEOPLE,
    TYPED,
    framed,
    in_order,
    messages,
    numbers,
    vector,
)
from catalog_pipeline_tests.support import KEY, copies, mask, places_holding

TABLE = Path("in/people")


def create(rows=PEOPLE, partition_by=(), properties=None):
    catalog = SqlCatalog("lake", uri="sqlite:///:memory:")
    catalog.create_namespace("shop")
    table = catalog.create_table(
        "shop.people", rows.schema, str(TABLE.resolve()), properties=properties or {}
    )
    for name in partition_by:
        table.update_spec().add_identity(name).commit()
    table.append(rows)
    return table


def copy():
    return StaticTable.from_metadata(str(Path("out/people").resolve()))


def rewrite(path, change):
    with Path(path).open("rb") as stream:
        reader = fastavro.reader(stream)
        schema, records = reader.writer_schema, list(reader)
    with Path(path).open("wb") as stream:
        fastavro.writer(stream, schema, change(records))


def add_delete_file(table, name, sequence, **described):
    """Add a delete file to the current snapshot, which pyiceberg cannot do."""
    own = {"file_path": str(TABLE.resolve() / name), "file_format": "PARQUET", "partition": {}} | described
    types = {str: "string", int: "long", list: {"type": "array", "items": "int"}}
    types[dict] = {"type": "record", "name": "r102", "fields": []}
    file = {"type": "record", "name": "r2", "fields": [{"name": k, "type": types[type(own[k])]} for k in own]}
    entry = [{"name": "status", "type": "int"}, {"name": "data_file", "type": file}]
    with (manifest := TABLE.resolve() / f"metadata/{name}.avro").open("wb") as stream:
        schema = {"type": "record", "name": "manifest_entry", "fields": entry}
        fastavro.writer(stream, schema, [{"status": 1, "data_file": own}])
    listed = {"manifest_path": str(manifest), "content": 1, "sequence_number": sequence}
    rewrite(table.current_snapshot().manifest_list, lambda records: [*records, records[0] | listed])


def with_ids(**columns):
    rows = pa.table({name: values for name, (_, values) in columns.items()})
    ids = (field.with_metadata({"PARQUET:field_id": str(columns[field.name][0])}) for field in rows.schema)
    return rows.cast(pa.schema(ids))


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_moved_table_is_read_where_it_lies_and_its_partitions_are_masked(version):
    properties = {"format-version": version, "owner": "Ivo Quenzith", "commit.retry.num-retries": "7"}
    create(partition_by=["shelf", "email"], properties=properties).delete("n = 3")
    shutil.move("in", "moved")
    assert catalog_pipeline.mask("moved", "out", key=KEY)["problems"] == []
    table = copy()
    assert (table.format_version, len(table.snapshots())) == (int(version), 1)
    assert [field.name for field in table.spec().fields] == ["shelf", "email"]
    assert table.properties == {"commit.retry.num-retries": "7"}
    kept = [row for row in PEOPLE.drop_columns("email").to_pylist() if row["n"] != 3]
    assert in_order(table.scan().to_arrow().drop_columns("email")) == kept
    assert places_holding("quenzith", "out") == []
    assert "quenzith" not in repr([task.file.partition for task in table.scan().plan_files()])


@pytest.mark.parametrize("keys", [[], ["day", "loaded_at", "price", "is_open"]])
def test_types_and_values_stay(keys):
    original = create(TYPED, keys)
    assert mask({})["problems"] == []
    assert copy().schema() == original.schema()
    assert in_order(copy().scan().to_arrow()) == in_order(TYPED)


def test_partitions_are_worked_out_from_the_masked_values():
    rows = PEOPLE[:3].append_column("loaded_at", TYPED["loaded_at"])
    table = create(rows.append_column("batch", pa.array([UUID(int=n).bytes for n in range(3)], pa.uuid())))
    with table.update_spec() as spec:
        spec.add_field("email", BucketTransform(64), "bucket").add_field("loaded_at", DayTransform(), "day")
        spec.add_field("shelf", TruncateTransform(2), "row").add_field("batch", BucketTransform(8), "lot")
    assert mask({})["problems"] == []
    for row in copy().scan().to_arrow().to_pylist():
        for name in ("email", "loaded_at", "shelf") if row["shelf"] else ():
            found = copy().scan(EqualTo(name, row[name]))
            assert (len(found.plan_files()), numbers(found.to_arrow())) == (1, [row["n"]])


def test_columns_are_found_by_their_ids():
    table = create(TYPED.append_column("email", pa.array(EMAILS[:3])))
    with table.update_schema() as schema:
        schema.delete_column("email").rename_column("box.sizes", "widths").delete_column("box.parts")
    with table.update_schema() as schema:
        schema.add_column("email", StringType(), doc="Ask Una Quenzith").add_column(
            ("box", "tag"), StringType()
        )
    assert mask({})["problems"] == []
    assert in_order(copy().scan().to_arrow()) == in_order(table.scan().to_arrow())
    assert places_holding("quenzith", "out") == []


def test_an_imported_file_is_read_by_the_name_mapping():
    table = create(PEOPLE[:0])
    assert (mask({})["problems"], len(copy().scan().to_arrow())) == ([], 0)
    pq.write_table(PEOPLE, TABLE / "imported.parquet")
    table.add_files([str(TABLE.resolve() / "imported.parquet")])
    table.update_schema().rename_column("shelf", "rack").commit()
    assert mask({})["problems"] == []
    assert copy().scan().to_arrow()["rack"].to_pylist() == PEOPLE["shelf"].to_pylist()


def test_deleted_rows_stay_deleted():
    table = create(PEOPLE[:9])
    [first] = (task.file.file_path for task in table.scan().plan_files())
    table.append(PEOPLE[9:])
    [second] = {task.file.file_path for task in table.scan().plan_files()} - {first}
    table.update_schema().delete_column("shelf").commit()
    pq.write_table(with_ids(file_path=(2147483546, [first] * 2), pos=(2147483545, [0, 4])), TABLE / "places")
    add_delete_file(table, "places", 2, content=1, record_count=2)
    # It deletes the rows without a shelf that were written before it: 2, 5 and 8, but not 11.
    pq.write_table(with_ids(shelf=(3, [None, "none"])), TABLE / "keys")
    add_delete_file(table, "keys", 2, content=2, record_count=2, equality_ids=[3])
    (TABLE / "vector").write_bytes(b"PFA1" + framed(vector(1)))
    place = {"file_format": "PUFFIN", "referenced_data_file": second, "content_offset": 4}
    add_delete_file(table, "vector", 2, content=1, record_count=1, **place)
    assert mask({})["problems"] == []
    assert numbers(copy().scan().to_arrow()) == [1, 3, 6, 7, 9, 11]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"file_format": "ORC"}, "the file format ORC"),
        ({"file_path": "../other.parquet"}, "outside the table's folder"),
        ({"record_count": 3}, "number of rows"),
    ],
)
def test_what_cannot_be_read_exactly_is_refused(change, cause):
    table = create()
    [manifest] = table.current_snapshot().manifests(table.io)
    rewrite(manifest.manifest_path, lambda found: [e | {"data_file": e["data_file"] | change} for e in found])
    assert (cause in messages(mask({})), copies("out")) == (True, [])


def test_rival_metadata_files_need_a_hint():
    committed = Path(create().metadata_location)
    failed = json.loads(committed.read_text()) | {"current-snapshot-id": None, "refs": {}}
    committed.with_name(f"00001-{UUID(int=1)}.metadata.json").write_text(json.dumps(failed))
    assert "version-hint.text" in messages(mask({}))
    mask({"people/metadata/version-hint.text": committed.name})
    assert len(copy().scan().to_arrow()) == 12


def test_a_copy_in_a_store_names_its_files_there(bucket):
    table = create(partition_by=["shelf"])
    bucket.use_environment()
    catalog_pipeline.mask("in", f"{bucket.url}/out", key=KEY)
    table.delete("n > 1")
    assert catalog_pipeline.mask("in", f"{bucket.url}/out", key=KEY)["problems"] == []
    assert catalog_pipeline.mask(f"{bucket.url}/out/people", "out/people", key=KEY)["problems"] == []
    assert numbers(copy().scan().to_arrow()) == [0, 1]
