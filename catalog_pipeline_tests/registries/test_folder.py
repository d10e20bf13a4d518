import json
import shutil

import pytest

from catalog_pipeline.model.schemas import Language
from catalog_pipeline.registries import folder
from catalog_pipeline.registries.base import RegistryError
from catalog_pipeline.schemas.languages import parse
from catalog_pipeline_tests.registries.support import Follower, opened, record
from catalog_pipeline_tests.support import write

NOTHING = ([], [])
ORDER = json.dumps(record("Order", "id"))


@pytest.fixture
def root(project):
    return write(project.root / "schemas", {"orders.avsc": ORDER})


@pytest.fixture
def catalog(project, root):
    return Follower(opened(project, type="folder", path="schemas", mappings={"avro": "schemas/mapping.json"}))


def test_a_subject_for_each_schema_file(root, catalog):
    proto = 'syntax = "proto3"; message Ping { int32 n = 1; }'
    others = {"mapping.json": "{}", "README.md": "", ".draft.avsc": ""}
    write(
        root,
        {"fleet/Ping.PROTO": proto, "a.b.schema.json": "{}", "twin.avsc": ORDER, "twin.json": "{}", **others},
    )
    assert catalog.poll() == (["a.b", "fleet/Ping", "orders", "twin.avsc", "twin.json"], [])
    assert catalog.subjects["fleet/Ping"].language == Language.PROTOBUF


def test_content_counts_and_time_does_not(root, catalog, monkeypatch):
    write(root, {"other.avsc": '"int"'})
    catalog.poll()
    write(root, {"orders.avsc": ORDER.replace('"id"', '"no"')})
    (root / "other.avsc").unlink()
    assert catalog.poll() == (["orders"], ["other"])

    (root / "orders.avsc").touch()
    loaded = []
    monkeypatch.setattr(folder, "load_schema", lambda file, _: loaded.append(file))
    assert (catalog.poll(), loaded) == (NOTHING, [])


def test_a_referenced_file_is_part_of_its_user(root, catalog):
    write(root, {"parcel.avsc": json.dumps(record("Parcel", to="Address"))})
    catalog.poll()
    assert "Address" in catalog.subjects["parcel"].problem
    assert catalog.poll() == NOTHING
    for field in ("city", "town"):
        write(root, {"Address.avsc": json.dumps(record("Address", field))})
        assert catalog.poll() == (["Address", "parcel"], [])
        assert parse(catalog.subjects["parcel"].schema).fields[1].path == ("to", field)
        assert catalog.poll() == NOTHING


def test_a_reference_cannot_leave_the_folder(project, root, catalog):
    write(project.root, {"outside.json": '{"title": "outside"}'})
    write(root, {"a.json": '{"properties": {"b": {"$ref": "../outside.json"}}}'})
    catalog.poll()
    found = catalog.subjects["a"]
    assert found.problem or not found.schema.references


@pytest.mark.parametrize(
    ("content", "message"),
    [("{\n]", "line 2"), (b"\xff\xff{", "UTF-8"), (" " * (9 << 20), "8 MiB")],
    ids=["syntax", "bytes", "size"],
)
def test_a_bad_file_is_a_problem_until_it_is_mended(root, catalog, content, message):
    write(root, {"bad.avsc": content})
    assert catalog.poll() == (["bad", "orders"], [])
    assert catalog.subjects["bad"].problem.startswith("bad.avsc: ")
    assert message in catalog.subjects["bad"].problem
    assert catalog.poll() == NOTHING
    write(root, {"bad.avsc": b"\xef\xbb\xbf" + ORDER.encode()})
    assert catalog.poll() == (["bad"], [])
    assert catalog.subjects["bad"].problem is None


def test_a_lost_or_emptied_folder_removes_nothing(root, catalog):
    catalog.poll()
    shutil.rmtree(root)
    with pytest.raises(RegistryError, match="cannot be listed: No such file"):
        catalog.poll()
    root.mkdir()
    with pytest.raises(RegistryError, match="its subjects are kept"):
        catalog.poll()
    assert Follower(catalog.registry).poll() == NOTHING


def test_a_part_that_cannot_be_listed_removes_nothing(root, catalog):
    write(root, {"team/a.avsc": ORDER})
    catalog.poll()
    shutil.rmtree(root / "team")
    (root / "team").symlink_to("unmounted")
    assert catalog.poll() == NOTHING
