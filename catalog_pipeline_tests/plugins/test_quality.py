import json
import os
import statistics
import time

import pytest

from catalog_pipeline.stats.profile import VALUE_BEARING
from catalog_pipeline_tests.support import PEOPLE, fields, scan


def test_basic_metrics():
    [dataset] = scan({"fees.jsonl": '{"fee": 1}\n{"fee": 2}\n{"fee": 6}\n{"fee": null}\n{}\n'})["datasets"]
    metrics = fields(dataset)["fee"]["metrics"]
    assert [metrics[name] for name in ("count", "nulls", "distinct", "min", "max", "mean")] == [
        5,
        2,
        3,
        1,
        6,
        3,
    ]
    assert metrics["stddev"] == pytest.approx(statistics.stdev([1, 2, 6]))


def test_no_metric_holds_a_value_of_a_personal_field():
    found = fields(scan({"people.csv": PEOPLE})["datasets"][0])
    assert found["email"]["metrics"]["distinct"] == 2
    assert not VALUE_BEARING & found["email"]["metrics"].keys()
    assert found["plan"]["metrics"]["values"] == {"free": 1, "plus": 1}


def test_no_metric_holds_a_stray_value():
    report = scan({"jobs.csv": "status\n" + "done\n" * 500 + "zed@example.org\n"})
    assert "zed@" not in json.dumps(report)


@pytest.mark.parametrize(
    "plugins", [["metrics"], ["metrics", "classification", "pii"], ["classification", "metrics"]]
)
def test_that_holds_in_any_order_of_plugins(project, plugins):
    project.configure(plugins=plugins)
    project.crawl({"people.csv": "last_name\nBrandl\n"})
    assert project.field("people", "last_name").metrics["count"] == 1
    assert not VALUE_BEARING & project.field("people", "last_name").metrics.keys()


def test_rules_read_past_the_sample(project):
    rules = {
        "row_count": {"min": 1, "max": 100},
        "freshness_hours": 24,
        "required": ["id", "kind", "gone"],
        "unique": ["id"],
        "range": {"id": {"min": 0, "max": 999}, "day": {"min": "2026-01-01"}},
        "pattern": {"kind": "[ab]"},
        "allowed": {"kind": ["a", "b", "c"]},
    }
    project.configure({"sample_rows": 100, "datasets": {"orders": {"rules": rules}}})
    good = "".join(f"{n},a,2026-03-01\n" for n in range(1000))
    project.write({"orders.csv": f"id,kind,day\n{good}7,,2025-12-31\n1000,c,2026-03-01\n"})
    os.utime(project.input / "orders.csv", (time.time() - 48 * 3600,) * 2)
    project.crawl()
    checks = project.datasets()["orders"].checks
    assert {check.name for check in checks if check.passed} == {"required id", "allowed kind", "schema_drift"}
    assert {check.name: check.message for check in checks if not check.passed} == {
        "required kind": "1 values are missing",
        "required gone": "the dataset has no such field",
        "unique id": "1 values repeat an earlier one",
        "range id": "1 values are out of range",
        "range day": "1 values are out of range",
        "pattern kind": "1 values do not match",
        "row_count": "1,002 rows",
        "freshness": "the newest file is 48 hours old",
    }


def test_keys_and_references():
    codes = [f"K{n}X" for n in range(20)]
    report = scan(
        {
            "customers.csv": "id,visits\n" + "".join(f"{n},{n % 5}\n" for n in range(1, 21)),
            "categories.csv": "code\n" + "\n".join(codes),
            "orders.csv": "order_id,CustomerID,shelf,quantity,region_id\n"
            + "".join(f"{n},{n % 9 + 1},{codes[n % 15]},{n % 3 + 1},{n % 4 + 1}\n" for n in range(1, 31)),
        }
    )
    found = {f"{d['name']}.{f['path']}": f["properties"] for d in report["datasets"] for f in d["fields"]}
    assert {name for name, known in found.items() if known.get("key")} == {
        "customers.id",
        "categories.code",
        "orders.order_id",
    }
    assert {name: known["references"] for name, known in found.items() if "references" in known} == {
        "orders.CustomerID": {"dataset": "files/main/customers.csv", "field": "id"},
        "orders.shelf": {"dataset": "files/main/categories.csv", "field": "code"},
    }


def test_a_matching_name_is_no_reference_if_the_values_disagree():
    report = scan({"customers.csv": "id\n1\n2\n3\n", "orders.csv": "customer_id\n70\n80\n70\n"})
    assert "references" not in fields(report["datasets"][1])["customer_id"]["properties"]
