from datetime import UTC, date, datetime
from pathlib import Path

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.events import sql
from catalog_pipeline.events.transforms.filters import filter_step
from catalog_pipeline.model.batches import TableEvents, ValueEvents
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline_tests.events.samples import of, record

TYPE = record(
    name=of("string"),
    NAME=of("int32"),
    count=of("int64"),
    ok=of("boolean"),
    at=of("timestamp"),
    local=of("timestamp", zoned=False),
    spelled=of("string"),
    day=of("date"),
    ship=record(country=of("enum", symbols=("DE", "FR"))),
    items=of("array", item=record(sku=of("string"), sizes=of("array", item=of("int32")))),
    tags=of("array", item=of("string")),
    labels=of("map", item=of("int64")),
    extra=of("any"),
    **{"unit price": of("float32")},
)
VALUES = [
    {
        "name": "17",
        "NAME": 4,
        "count": 1,
        "ok": True,
        "at": datetime(2026, 3, 1, tzinfo=UTC),
        "local": datetime(2026, 3, 1),
        "spelled": "2026-03-01T01:00:00+02:00",
        "day": date(2026, 3, 1),
        "ship": {"country": "DE"},
        "items": [{"sku": "A", "sizes": [1]}, None, {"sku": "B", "sizes": [7, 9]}],
        "tags": ["new"],
        "labels": {"tier": 1},
        "extra": {"depth": 12},
        "unit price": 0.10000000149011612,
    },
    {
        "name": "secret-cell",
        "count": 2,
        "ok": False,
        "spelled": "never",
        "ship": None,
        "tags": [],
        "extra": "x",
    },
    {},
]
EVENTS = ValueEvents(TYPE, VALUES, [1, 2, 3])


def kept(condition, events=EVENTS):
    rejects = []
    found = filter_step(condition, TYPE).apply(events, rejects.append)
    assert not rejects
    return list(found.positions)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("count > 1", [2]),
        ("NOT count > 1", [1]),
        ("count <> 1 OR count IS NULL", [2, 3]),
        ("count NOT IN (1, NULL)", []),
        ("COUNT BETWEEN 2 AND 9", [2]),
        ("NAME = 4 AND name = '17'", [1]),
        ("name LIKE 'sec%-c_ll'", [2]),
        ("name LIKE '%!%' ESCAPE '!'", []),
        ("ok", [1]),
        ("TRUE", [1, 2, 3]),
        ('"unit price" = 0.1', [1]),
        ("ship.country IN ('DE', 'FR')", [1]),
        ("ship.country IS NULL", [2, 3]),
        ("'new' IN tags", [1]),
        ("'B' IN items.sku AND list_max(items.sizes) = 9", [1]),
        ("items[1].sku = 'A'", [1]),
        ("labels.tier = 1 AND 'tier' IN labels", [1]),
        ("extra.depth > 9", [1]),
        ("extra = 'x'", [2]),
        ("at = '2026-03-01T02:00:00+02:00'", [1]),
        ("local = TIMESTAMP '2026-03-01 02:00:00+02:00'", [1]),
        ("at = local AND day = local", [1]),
        ('"at" = 1772323200000 AND epoch_ms(local) = 1772323200000', [1]),
        ("local BETWEEN 0 AND '2026-03-02'", [1]),
        ("spelled < '2026-03-01T00:00:00Z'", [1]),
        ("spelled <> '2026-02-28 23:00:00'", [2]),
        ("count < TIMESTAMP '1970-01-01 00:00:00.002'", [1]),
    ],
)
def test_a_condition_keeps_the_events_for_which_it_is_true(condition, expected):
    assert kept(condition) == expected
    assert kept(condition, TableEvents(TYPE, EVENTS.table(), [1, 2, 3])) == expected


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("cuont > 1", "did you mean count"),
        ("country = 'DE'", "did you mean ship.country"),
        ("name = 17", "name is text and the constant is a number"),
        ("count IN ('1', '2')", "count is a number"),
        ("tags = 'new'", "value IN list"),
        ("count LIKE '1%'", "No function matches"),
        ("count AND ok", "take conditions"),
        ("count + 1", "true or false"),
        ("local > 'soon'", "must read like"),
        ("count >", "not one valid SQL"),
        (" ", "1 to 100,000 characters"),
        ("ok; SELECT 1", "exactly one expression"),
        ("ok FROM 'other.csv'", "exactly one expression"),
        ("ok, ok", "exactly one expression"),
        ("ok UNION SELECT true", "exactly one expression"),
        ("count IN (SELECT 1 FROM read_csv('other.csv'))", "no subquery"),
        ("read_text('other.csv') IS NULL", "not available"),
        ("getenv('HOME') = name", "not available"),
        ("current_setting('threads') = 1", "not available"),
        ("name::UUID IS NULL", "has the type UUID"),
        ("sum(count) > 1", "not available"),
        ("row_number() OVER () = 1", "no window"),
        ("lpad(name, 1000000000, 'x') = ''", "below 10,000"),
        ("NOT " * 150 + "count::BOOLEAN" + "::BOOLEAN" * 150, "nested"),
    ],
)
def test_a_wrong_condition_is_refused_before_any_data(condition, message):
    with pytest.raises(ConfigError, match=message):
        filter_step(condition, TYPE)


def test_the_database_reaches_no_file_and_cannot_be_reconfigured():
    Path("other.csv").write_text("a\n1\n")
    for statement in ("SELECT * FROM 'other.csv'", "SET enable_external_access = true", "SET threads = 4"):
        with pytest.raises((duckdb.PermissionException, duckdb.InvalidInputException)):
            sql.connect().execute(statement)


def test_every_listed_function_exists():
    known = sql.connect().execute("SELECT function_name FROM duckdb_functions()").fetchall()
    assert {name for (name,) in known} >= sql.FUNCTIONS


def test_an_event_on_which_it_fails_is_one_reject_that_quotes_nothing():
    rejects = []
    found = filter_step("name::INT = 17 OR name IS NULL", TYPE).apply(EVENTS, rejects.append)
    assert list(found.positions) == [1, 3]
    assert [(each.position, each.error.path, each.payload) for each in rejects] == [(2, ("name",), VALUES[1])]
    assert "secret" not in str(rejects[0].error)


def test_only_the_named_members_become_columns():
    asked = []

    class Watched(ValueEvents):
        def table(self, names=None):
            asked.append(names)
            return super().table(names)

    assert kept("count = 1 AND ship.country = 'DE'", Watched(TYPE, VALUES, [1, 2, 3])) == [1]
    assert asked == [["count", "ship"]]


WORDS = """name count ok local day ship ship.country items.sku tags labels labels.tier extra extra.depth NULL
    TRUE 0 -1 2.5 1e400 '' 'x' '2026-03-01' [1] now() * ? " ' ; -- é \0"""
OPERATORS = "= < <> + - // || AND OR LIKE IN ,"
ATOMS = st.sampled_from(WORDS.split())
FORMS = st.sampled_from(
    [
        *(f"{{}} {operator} {{}}" for operator in OPERATORS.split()),
        *("({} = {})", "{} IN ({}, 1)", "{} BETWEEN {} AND 9", "{}[{}]", "NOT {} {}", "coalesce({}, {})"),
        *("{}::INT > {}", "year({}) = {}", "CASE WHEN {} THEN {} END", "({} IS NULL) = ({} IS NULL)"),
    ]
)
CONDITIONS = st.recursive(ATOMS, lambda part: st.builds(str.format, FORMS, part, part), max_leaves=5)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(CONDITIONS | st.text(max_size=12))
def test_any_text_is_refused_or_accounts_for_every_event(condition):
    try:
        step = filter_step(condition, TYPE)
    except ConfigError as error:
        assert str(error)  # noqa: PT017 - both outcomes are right
        return
    rejects = []
    positions = [*step.apply(EVENTS, rejects.append).positions, *(each.position for each in rejects)]
    assert len(set(positions)) == len(positions)
    assert set(positions) <= {1, 2, 3}
    assert not any("secret" in str(each.error) for each in rejects)
