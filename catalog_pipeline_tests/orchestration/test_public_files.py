import csv
import json
from xml.etree import ElementTree

import dagster as dg
import duckdb
import fastavro

from catalog_pipeline.orchestration.home import dagster_home
from catalog_pipeline_tests.support import copies


def shape(path):
    """A file's records, or its nodes, as counted by a reader that the product does not use for it."""
    match path.suffix:
        case ".csv":
            with path.open(encoding="utf-8-sig", newline="") as stream:
                delimiter = max(",;\t", key=stream.readline().count)
                return [len(row) for row in csv.reader(stream, delimiter=delimiter)]
        case ".json" | ".jsonl":
            return duckdb.execute("SELECT count(*) FROM read_json(?)", [str(path)]).fetchone()
        case ".parquet":
            return duckdb.execute("SELECT count(*) FROM read_parquet(?)", [str(path)]).fetchone()
        case ".avro":
            with path.open("rb") as stream:
                return len(list(fastavro.reader(stream)))
        case ".xml":
            return [element.tag for element in ElementTree.parse(path).iter()]
    raise AssertionError(path.name)


def test_one_run_catalogs_and_masks_all_of_the_public_files(project, shared):
    files = shared / "pii-columns" / "files"
    project.configure({"path": str(files)})
    result = project.command("run", "--json")
    assert (result.code, result.json["problems"]) == (0, []), json.dumps(result.json["failures"])
    assert len(result.json["datasets"]) == 33
    assert copies(project.masked) == copies(files)
    for name in copies(files):
        assert shape(project.masked / name) == shape(files / name), name
    with dg.DagsterInstance.from_config(str(dagster_home(project.workspace))) as instance:
        assert [run.is_success for run in instance.get_runs()] == [True]
