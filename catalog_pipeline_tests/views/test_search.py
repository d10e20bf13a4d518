"""Search and its filters, and the index beneath them."""

import random
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, NullPool, create_engine, event, func, insert, select

from catalog_pipeline import views
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.fields import SCHEMA, Field, Property
from catalog_pipeline.model.paths import KEY, show_path
from catalog_pipeline.model.serial import field_to_json
from catalog_pipeline.model.subjects import SubjectDataset
from catalog_pipeline.store import database, index_tables, overview, search
from catalog_pipeline.store.documents import to_document
from catalog_pipeline.views import Query, lists
from catalog_pipeline_tests.lineage.registry import mapping
from catalog_pipeline_tests.views import sample
from catalog_pipeline_tests.views.sample import BOTH, amounts, found

NAMES = (
    *("customer_id", "customerId", "e-mail", "Straße", "100%", "a_b", "axb", "back\\slash", "ΟΔΟΣ", "x"),
    *("顧客の電話番号", "thirty4charactersandthensomemoreofthemuntilitislongerthanthat", "(a)[b]", "__"),
)

events, shop = sample.events, sample.shop


def store(project, datasets):
    with project.workspace.store.changing("test", "test") as catalog:
        for dataset in datasets:
            catalog.save(dataset, catalog.datasets_at([dataset.key]).get(dataset.key))


def subject(name, paths, field_tags=None, **properties):
    dataset = SubjectDataset("events", "main", name, "avro", {(path,): Field((path,)) for path in paths})
    dataset.properties = {key: Property(value, SCHEMA) for key, value in properties.items()}
    dataset.field_tags = {show_path((path,)): tags for path, tags in (field_tags or {}).items()}
    return dataset


@pytest.mark.both_databases
def test_fields_are_found_by_words_and_filters(project, shop):
    for text, filters, paths in (
        ("MAI", {"source": "events"}, ["email"]),
        ("people mail", {}, ["email"]),
        ("complaint", {}, ["order_no"]),
        ("placed orders", {"pii": True}, ["slot", "email"]),
        ("nowhere", {}, []),
        ("", {"owner": "LOGISTICS"}, ["weight", "depot"]),
        ("", {"owner": "istic"}, []),
        ("", {"owner": "sales"}, []),
        ("", {"tag": "gdpr", "pii": False}, ["order_no"]),
        ("", {"tag": "pii=false"}, ["email"]),
        ("", {"classification": "email"}, ["email", "email"]),
        ("", {"custom_tags": {"Domain": "sales"}}, ["order_no", "slot", "email"]),
        ("", {"custom_tags": {"Domain": "Sales", "PII": "true"}}, ["slot"]),
        ("", {"custom_tags": {"Description": "quotes BUYER"}}, ["order_no"]),
        ("", {"custom_tags": {"Description": "true"}}, []),  # the value of another tag
        ("", {"custom_tags": {"Colour": "red"}}, []),
    ):
        assert found(project, text, **filters) == paths, (text, filters)


@pytest.mark.both_databases
def test_the_filters_list_every_custom_tag(project, shop):
    filters = views.filters(project.workspace, BOTH)
    assert amounts(filters["owners"]) == {"billing@example.org": 3, "logistics": 2}
    assert (amounts(filters["tags"]), amounts(filters["classifications"])["EMAIL"]) == ({"gdpr": 3}, 2)
    assert {tag["key"]: tag["is_text"] or amounts(tag["values"]) for tag in filters["custom_tags"]} == {
        "Description": True,
        "Domain": {"Sales": 3, "Sales abroad": 2},
        "PII": {"false": 1, "true": 1},
    }


def test_a_tag_with_too_many_values_to_list_is_still_matched_whole(project, monkeypatch):
    monkeypatch.setattr(overview, "MOST_TAG_VALUES", 2)
    store(project, [subject("s", "abc", {path: {"Code": f"{path}-1"} for path in "abc"})])
    [tag] = views.filters(project.workspace, BOTH)["custom_tags"]
    assert tag == {"key": "Code", "values": [], "is_text": False}
    assert [found(project, custom_tags={"Code": code}) for code in ("b-1", "b-")] == [["b"], []]


@pytest.mark.both_databases
def test_filters_are_exact(project):
    long = "tier-1 until the move to the new depot"
    datasets = [
        subject("plain", "a", tags=["pii"], owners=["ops@example.org"], custom_tags={"Tier": "tier-1"}),
        subject(
            "custom", "b", {"b": {"PII": "true"}}, owners=["devops@example.org"], custom_tags={"Tier": long}
        ),
        subject(
            "other", "c", {"c": {"PII": "false"}}, owners=["OPS@example.org"], custom_tags={"Tier": "tier-10"}
        ),
    ]
    store(project, datasets)
    for filters, paths in (
        ({"tag": "pii"}, "a"),
        ({"tag": "PII=true"}, "b"),
        ({"tag": "PII="}, "bc"),
        ({"custom_tags": {"PII": "true"}}, "b"),
        ({"custom_tags": {"Tier": "tier-1"}}, "a"),
        ({"custom_tags": {"Tier": "tier"}}, ""),
        ({"custom_tags": {"Tier": long}}, "b"),
        ({"owner": "ops@example.org"}, "ca"),
    ):
        assert found(project, **filters) == list(paths), filters
    filters = views.filters(project.workspace, BOTH)
    assert amounts(filters["owners"]) == {"OPS@example.org": 2, "devops@example.org": 1}
    assert amounts(filters["custom_tags"][1]["values"]) == {"tier-1": 1, "tier-10": 1, long: 1}


@pytest.mark.both_databases
def test_records_and_maps_are_found_by_their_own_tags(project):
    dataset = subject("s", [], owners=["ops"])
    dataset.field_at(("home", "street"))
    dataset.field_at(("labels", KEY))
    dataset.field_tags = {"home": {"Retention": "short"}, "labels": {"Retention": "forever"}}
    store(project, [dataset])
    assert found(project, custom_tags={"Retention": "short"}) == found(project, "short") == ["home"]
    assert found(project, tag="retention=") == ["home", "labels"]
    assert found(project, owner="ops") == found(project, pii=False) == ["home.street", "labels.#key"]


@pytest.mark.both_databases
def test_datasets_are_found_as_such_even_without_fields(project):
    empty = subject("heartbeat", [], owners=["ops"], tags=["infra"], custom_tags={"Tier": "gold"})
    store(
        project, [empty, subject("pulse", ["heartbeat"], {"heartbeat": {"Tier": "gold"}}, owners=["devops"])]
    )
    for query in (
        Query("heartb"),
        Query(owner="ops"),
        Query(tag="infra"),
        Query(custom_tags={"Tier": "gold"}),
    ):
        page = views.datasets(project.workspace, BOTH, query=query)
        assert [each["id"] for each in page["items"]] == ["events/heartbeat"], query
        assert views.datasets(project.workspace, ["partners"], query=query)["items"] == []
    assert "ops" in amounts(views.filters(project.workspace, BOTH)["owners"])
    assert "events/heartbeat" in project.command("search", "heartbeat").out
    listed = project.command("search", "--datasets", "--json").json
    assert ([each["name"] for each in listed["datasets"]], listed["fields"]) == (["heartbeat", "pulse"], [])
    assert project.command("search", "--datasets", "--pii").code == 2


def test_nothing_of_another_platform_shows(project, shop):
    workspace, own = project.workspace, ["partners"]
    results = [
        views.search(workspace, own, Query()),
        *(use(workspace, own) for use in (views.filters, views.datasets, views.overview)),
        *(use(workspace, own) for use in (views.review_queue, views.issues)),
    ]
    assert not [
        word for word in ("events", "orders", "billing", "Domain", "declared") if word in str(results)
    ]
    assert (results[0]["total"], results[3]["totals"]["fields"], results[5]["total"]) == (3, 3, 0)
    assert found(project, platforms=own, source="events") == found(project, platforms=[]) == []


def test_the_index_finds_what_reading_every_field_finds(project, monkeypatch):
    monkeypatch.setattr(search, "_STEP", 3)
    monkeypatch.setattr(search, "_MOST_WORDS", 6)
    chance, workspace = random.Random(7), project.workspace

    def invented(number):
        paths = chance.sample(NAMES, 3)
        return subject(f"t{number:02}", paths, {paths[0]: {"Note": chance.choice(NAMES)}}, owners=paths[1:2])

    def piece(text):
        start = chance.randrange(len(text))
        return text[start : chance.randint(start + 1, len(text))]

    for _ in range(2):  # the second time, each replaces another
        datasets = [invented(number) for number in range(25)]
        store(project, datasets)
        texts = {
            (each.id, path): " ".join(
                [each.id, *each.get("owners"), path, *each.field_tags.get(path, {}).values()]
            )
            for each in datasets
            for path in map(show_path, each.fields)
        }
        for words in [[name] for name in NAMES] + [
            [*map(piece, chance.sample(NAMES, n))] for n in (1, 2) * 40
        ]:
            hits = views.search(workspace, BOTH, Query(" ".join(words)), limit=100)["items"]
            wanted = [at for at, text in texts.items() if all(w.casefold() in text.casefold() for w in words)]
            assert [(hit["dataset"], hit["path"]) for hit in hits] == wanted, words


@pytest.mark.both_databases
def test_pages_follow_each_other_and_a_large_count_is_capped(project, monkeypatch):
    monkeypatch.setattr(lists, "MOST_COUNTED", 5)
    monkeypatch.setattr(search, "_STEP", 2)
    store(project, [subject(name, "zy") for name in "edcba"])
    pages = [views.search(project.workspace, BOTH, Query(), offset, 4) for offset in (0, 4, 8, 10**30)]
    hits = [hit["dataset"][-1] + hit["path"] for page in pages for hit in page["items"]]
    assert hits == [name + path for name in "abcde" for path in "zy"]
    assert [(page["total"], page["is_total_exact"], page["has_more"]) for page in pages] == [
        (5, False, True),
        (8, False, True),
        (10, True, False),
        (10, True, False),
    ]
    assert [each["name"] for each in views.datasets(project.workspace, BOTH, 3, 4)["items"]] == ["d", "e"]
    assert views.datasets(project.workspace, BOTH, 10**30)["items"] == []


def test_the_work_of_a_search_does_not_grow_with_the_catalog(project):
    workspace, steps = project.workspace, []
    if workspace.config.store:
        pytest.skip("it counts the steps of SQLite")

    def work(count):
        store(project, [subject(f"t{n}", ["email", f"own{n}q"], owners=[f"o{n}"]) for n in range(count)])
        views.filters(workspace, BOTH)
        steps.clear()
        for query in (Query("nowhere"), Query("wn7q"), Query("email own7q"), Query(pii=True)):
            views.search(workspace, BOTH, query)
        return len(steps)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_POSTED", search._POSTED.limit(5))
        patch.setattr(search, "_STEP", 5)
        with workspace.store.reading() as catalog:
            engine = catalog.connection.engine
        event.listen(engine, "connect", lambda raw, _: raw.set_progress_handler(lambda: steps.append(1), 10))
        few, many = work(20), work(400)
    assert many < few * 1.2


@pytest.mark.both_databases
def test_the_index_follows_reviews_mappings_and_removals(project, shop):
    assert found(project, "plan", pii=True) == []
    project.command("review", "set", "people", "plan", "--pii", "--description", "Tariff")
    assert found(project, "tariff", pii=True) == ["plan"]

    shop.set_mapping(mapping(custom={"Area": ".notes.domain"}))
    shop.evaluate()
    assert (found(project, "complaint"), found(project, "slot", pii=True)) == ([], [])
    assert [tag["key"] for tag in views.filters(project.workspace, BOTH)["custom_tags"]] == ["Area"]

    shop.server.delete("orders")
    shop.evaluate()
    assert found(project, source="events") == ["weight", "depot"]


@pytest.mark.both_databases
def test_removed_datasets_leave_nothing_in_the_index(project):
    tagged = {"field_tags": {"a": {"Key": "value"}}, "owners": ["owner"], "tags": ["tag"]}
    store(project, [subject(name, "ab", **tagged) for name in ("one", "two")])
    assert len(found(project)) == 4
    store(project, [subject("one", "ab", **tagged, removed=True)])
    assert found(project, "valu") == ["a"]
    store(project, [subject("two", "ab", **tagged, removed=True)])
    assert found(project) == []
    tables = [table for table in vars(index_tables).values() if isinstance(table, index_tables.Table)]
    with project.workspace.store.reading() as catalog:
        sizes = [catalog.connection.scalar(select(func.count()).select_from(table)) for table in tables]
    assert sizes == [0] * 7


@pytest.mark.both_databases
def test_a_catalog_from_before_the_index_is_searched(project, request):
    if project.store:
        project.store = request.getfixturevalue("postgres").new_database(migrated=False)
        project.configure()
    project.workspace.make_state()
    url = project.workspace.config.store or f"sqlite:///{project.workspace.state / 'catalog.db'}"
    old = Dataset("partners", "main", "people", "csv", {("email",): Field(("email",))})
    with create_engine(url, poolclass=NullPool).begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(database.__file__).with_name("migrations")))
        command.upgrade(config, "005")
        tables = MetaData()
        tables.reflect(connection)
        row = {"key": old.key, "platform": "partners", "version": 1, "removed": False}
        connection.execute(insert(tables.tables["datasets"]), {**row, "document": to_document(old)})
        row = {
            "dataset": old.key,
            "position": 0,
            "search_text": "",
            "is_leaf": True,
            "pii": False,
            "score": 0,
        }
        connection.execute(insert(tables.tables["fields"]), {**row, "document": field_to_json(old.leaves[0])})
    assert found(project, "mail") == ["email"]


@pytest.mark.both_databases
def test_odd_text_is_indexed_and_sought(project):
    odd, long = "a\0b\ud800\n%_\\", "w" * 5000
    tags = {odd: odd, long: "v", "Long": long}
    store(project, [subject("s", ["f", "g"], {"f": tags}, owners=[odd, long], tags=[odd, long])])
    assert found(project, odd, owner=odd, tag=odd, custom_tags={odd: odd}) == ["f"]
    assert found(project, custom_tags={"Long": "ww"}) == ["f"]
    assert found(project, classification=odd, why=odd) == []
    assert len(views.filters(project.workspace, BOTH)["custom_tags"]) == 2
    with pytest.raises(ConfigError, match="at most 200 words"):
        found(project, " ".join(map(str, range(201))))
    assert found(project, " ".join(map(str, range(100))), custom_tags={"Long": "w " * 97}) == []


def test_the_review_queue_gives_each_reason(project, shop):
    project.crawl({"people.csv": "id,email,plan,shade\n1,ivo@example.org,free,red\n"})

    def queue(platforms=BOTH, **options):
        return {
            hit["path"]: hit["why"]
            for hit in views.review_queue(project.workspace, platforms, **options)["items"]
        }

    misdeclared = {"email": "looks personal, but is declared pii: false"}
    assert queue() == {**misdeclared, "shade": "new"}
    assert queue(why="new") == queue(["partners"]) == queue(offset=1) == {"shade": "new"}
    assert queue(dataset="events/orders") == misdeclared
    project.command("review", "set", "people", "shade", "--no-pii")
    assert queue() == misdeclared
