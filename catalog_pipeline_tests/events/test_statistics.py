import json
import random
import statistics as reference
from pathlib import Path

import pytest

from catalog_pipeline.events import windows
from catalog_pipeline.events.file_statistics import statistics
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.stats.profile import VALUE_BEARING
from catalog_pipeline_tests.events.samples import ORDERS, jsonl, lines
from catalog_pipeline_tests.support import fields, run_command

STAFF = [
    {"email": f"worker{at}@example.org", "salary": 51234 + at, "desk": at, "team": ["red", "blue"][at % 2]}
    for at in range(20)
]


def reports(values, **options):
    return statistics(jsonl("in.jsonl", values), **options)["reports"]


def means(found):
    return [fields(report)["n"]["metrics"]["mean"] for report in found]


def test_figures_agree_with_the_standard_library_across_batches():
    generator = random.Random(1)
    numbers = [1e9 + generator.gauss(0, 1) for _ in range(5000)]
    (report,) = reports([{"level": number, "part": f"k{at % 70}"} for at, number in enumerate(numbers)])
    level, part = (field["metrics"] for field in report["fields"])
    assert (level["min"], level["max"], level["median"]) == (
        min(numbers),
        max(numbers),
        reference.median(numbers),
    )
    assert level["mean"] == pytest.approx(reference.mean(numbers), abs=1e-6)
    assert level["stddev"] == pytest.approx(reference.stdev(numbers), rel=1e-9)
    assert sum(level["histogram"]["counts"]) == 5000
    assert (len(part["values"]), part["values"]["k0"]) == (70, 72)


def test_nested_and_listed_fields_are_measured_after_the_filter():
    (report,) = reports(ORDERS, fields=["items", "total"], where="id <> 2")
    assert list(fields(report)) == ["total", "items.sku", "items.qty"]
    assert fields(report)["items.qty"]["metrics"]["max"] == 5
    assert fields(report)["total"]["metrics"]["nulls"] == 1


def test_every_n_events():
    found = reports([{"n": n} for n in range(1, 8)], every=3)
    assert [(each["first"], each["last"], each["events"]) for each in found] == [
        (1, 3, 3),
        (4, 6, 3),
        (7, 7, 1),
    ]
    assert means(found) == [2, 5, 7]


def test_a_window_by_count_slides_across_batches():
    assert means(reports([{"n": n} for n in range(1, 6)], window=3)) == [1, 1.5, 2, 3, 4]
    assert means(reports([{"n": n} for n in range(1, 5002)], window=2001, every=2500)) == [1500, 4000, 4001]


def test_a_window_by_time_takes_events_in_any_order_and_skips_gaps():
    times = {"09:00:10Z": 1, "11:01:30+02:00": 5, "09:00:50Z": 3, "12:00:00Z": 8}
    values = [{"seen": f"2026-03-01T{time}", "n": n} for time, n in times.items()] + [{"n": 99}]
    outcome = statistics(jsonl("in.jsonl", values), window="2m", every="1m", time="seen")
    assert [each["end"][11:] for each in outcome["reports"]] == [
        "09:01:00Z",
        "09:02:00Z",
        "09:03:00Z",
        "12:01:00Z",
    ]
    assert means(outcome["reports"]) == [2, 3, 5, 8]
    assert outcome["warnings"] == ["1 events have no time, so they are in no window"]


def test_an_event_too_late_for_its_window_is_reported(monkeypatch):
    monkeypatch.setattr(windows, "SLACK", 10)
    values = [{"tick": tick, "n": 1} for tick in [*range(5000), 0]]
    outcome = statistics(jsonl("in.jsonl", values), every="1s", time="tick")
    assert [each["events"] for each in outcome["reports"]] == [1000] * 5
    assert outcome["warnings"] == ["1 events came too late for a window"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"every": 1},
        {"where": "desk = 3"},
        {"transform": [{"rename": {"salary": "level", "email": "e"}}]},
        {"transform": [{"enrich": {"expressions": {"level": "salary + 0", "e": "left(email, 6)"}}}]},
    ],
)
def test_no_value_of_a_personal_field_is_shown(options):
    found = reports(STAFF, **options)
    assert not any(text in json.dumps(found) for text in ("worker", "512"))
    for field in (field for report in found for field in report["fields"]):
        assert field["withheld"] == (field["path"] not in ("desk", "team"))
        assert field["withheld"] != bool(VALUE_BEARING & set(field["metrics"]))


def test_one_late_stray_hides_its_field():
    (report,) = reports([*[{"state": "open"}] * 5000, {"state": "ask ivo@example.org"}])
    assert report["fields"][0]["withheld"]
    assert "ivo" not in json.dumps(report)


def test_a_schema_or_a_person_can_call_a_field_personal(project):
    Path("s.json").write_text(
        json.dumps({"type": "object", "properties": {"desk": {"type": "integer", "pii": True}}})
    )
    desks = jsonl("desks.jsonl", [{"desk": 1}])
    assert statistics(desks, schema="s.json")["reports"][0]["fields"][0]["withheld"]
    assert not statistics(desks, config=project.file)["reports"][0]["fields"][0]["withheld"]
    project.configure({"datasets": {"desks": {"fields": {"desk": {"pii": True}}}}})
    assert statistics(desks, config=project.file)["reports"][0]["fields"][0]["withheld"]


def test_raw_is_measured_by_its_text():
    Path("ping.bin").write_bytes(b"pong")
    (report,) = statistics("ping.bin", format="raw", where="payload LIKE 'p%'")["reports"]
    assert fields(report)["payload"]["metrics"]["values"] == {"pong": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fields": ["totl"]}, "did you mean total"),
        ({"every": 0}, "every: give a number"),
        ({"window": "5m"}, "needs a time field"),
        ({"window": "5m", "every": 3}, "both"),
        ({"window": "5m", "time": "total"}, "is no timestamp"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(ConfigError, match=message):
        reports(ORDERS, **options)


def test_the_command_prints_tables_or_writes_lines(capsys):
    result = run_command(capsys, "stats", jsonl("staff.jsonl", STAFF))
    assert result.code == 0
    assert all(text in result.out for text in ("20 events", "blue (10), red (10)", "withheld", "9.5"))
    assert run_command(capsys, "stats", "staff.jsonl", "--every", 8, "--out", "stats.jsonl").code == 0
    assert [report["events"] for report in lines("stats.jsonl")] == [8, 8, 4]
