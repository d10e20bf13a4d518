"""What must be alike on SQLite and PostgreSQL, with either driver."""

import math
import multiprocessing
import random
import string
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import Text

from catalog_pipeline import views
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.fields import Field
from catalog_pipeline.store.catalog import Store
from catalog_pipeline.store.outbox import Outbox
from catalog_pipeline.store.search import Query
from catalog_pipeline.store.transfer import all_tables


def dataset(name, *fields):
    return Dataset("partners", "main", name, "csv", {(each,): Field((each,)) for each in fields})


def count(store):
    with store.changing("test", "counting") as catalog:
        number = (catalog.outcome("partners", "count") or {"n": 0})["n"]
        catalog.record_outcome("partners", "count", {"n": number + 1})


def counted(catalog):
    return catalog.outcome("partners", "count")["n"]


def test_the_migrations_give_the_tables(store_place):
    tables = all_tables()
    with Store(store_place).reading() as catalog:
        assert compare_metadata(MigrationContext.configure(catalog.connection), tables) == []
    # SQLAlchemy's own would fail on a name that `columns.Text` carries.
    assert not [each for table in tables.sorted_tables for each in table.c if type(each.type) is Text]


def test_a_catalog_of_a_later_release_is_refused(store_place):
    with Store(store_place).changing("test", "test") as catalog:
        catalog.connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(ConfigError, match="newer"):
        Store(store_place)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_processes_that_start_at_once_migrate_once_and_lose_no_change(kind, tmp_path, request):
    new = tmp_path / "catalog.db"
    if kind == "postgres":
        new = (
            request.getfixturevalue("postgres")
            .new_database(migrated=False)
            .replace("postgresql:", "postgres:")
        )

    def work():
        together.wait()
        store = Store(new)
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(count, [store] * 6))

    fork = multiprocessing.get_context("fork")
    together, workers = fork.Barrier(3), [fork.Process(target=work) for _ in range(3)]
    for worker in workers:
        worker.start()
    assert [worker.join() or worker.exitcode for worker in workers] == [0, 0, 0]
    with Store(new).reading() as catalog:
        assert counted(catalog) == 18


def test_a_catalog_is_opened_and_read_while_another_writes(store_place):
    store = Store(store_place)
    count(store)
    with store.changing("test", "test") as writing:
        writing.record_outcome("partners", "count", {"n": 7})
        with Store(store_place).reading() as catalog:
            assert counted(catalog) == 1


def test_a_reader_sees_one_state_throughout(postgres):
    store = Store(postgres.new_database())
    count(store)
    with store.reading() as catalog:
        before = counted(catalog)
        count(store)
        assert counted(catalog) == before


def test_any_name_comes_back_as_it_was_and_in_one_order(store_place):
    names = ["a b", "a-c", "a_a", "ab", "é", "z", "a\0b", "a\udce9b", "a\ufdd00000b", "100%", "a\\b", "😀"]
    paragraph = "".join(random.Random(1).choices(string.ascii_letters, k=9000))
    paths, store = [(name,) for name in (*names, paragraph)], Store(store_place)
    with store.changing("a\0\udce9", "test") as catalog:
        for name in names:
            catalog.save(saved := dataset(name, *names), None)
        for path in paths * 2:
            catalog.decide(saved.key, path, "description", path[0])
        catalog.undecide(saved.key, paths.pop(6), "description")
    with store.reading() as catalog:
        assert list(catalog.datasets()) == catalog.keys() == sorted(dataset(name).key for name in names)
        for name in names:
            assert list(catalog.dataset(dataset(name).key).fields) == [(each,) for each in names]
        assert [(each.path, (each.value,)) for each in catalog.decisions()[saved.key]] == [
            (p, p) for p in paths
        ]
        assert catalog.history(saved.key)[0].author == "a\0\udce9"


def test_numbers_stay_exact(store_place):
    store, exact = Store(store_place), {"long": 10**30 + 1, "id": 2**53 + 1, "ratio": 0.1, "text": "\0\ud800"}
    with store.changing("test", "test") as catalog:
        catalog.record_outcome("partners", "long", {**exact, "mean": math.nan, "max": math.inf})
        catalog.record_outcome("partners", "short", {"id": 2**53 + 1, "mean": math.nan})
        outbox = Outbox(catalog.connection)
        outbox.add([{"n": 1}])
        assert (outbox.remove([2**31, 10**30]), [each.event for each in outbox.entries(10**30)]) == (
            0,
            [{"n": 1}],
        )
    with store.reading() as catalog:
        assert catalog.outcome("partners", "long") == {**exact, "mean": None, "max": None}
        assert catalog.outcome("partners", "short") == {"id": 2**53 + 1, "mean": None}


@pytest.mark.both_databases
def test_a_search_takes_wildcards_as_text_and_ignores_case_in_any_script(project):
    workspace = project.workspace
    with workspace.store.changing("test", "test") as catalog:
        catalog.save(dataset("t\0\udce9", "a_b", "axb", "5%", "c\\d", "STRAßE", "ΟΔΟΣ"), None)
    for sought, path in {"a_b": "a_b", "%": "5%", "\\": "c\\d", "strasse": "STRAßE", "οδος": "ΟΔΟΣ"}.items():
        assert [hit["path"] for hit in views.search(workspace, ["partners"], Query(sought))["items"]] == [
            path
        ]
