"""Datasets, copies and plans as tables."""

from collections.abc import Iterable
from typing import Any

from catalog_pipeline.cli.output import print_table

Json = dict[str, Any]


def print_fields(dataset: Json) -> None:
    version = f", version {dataset['version']}" if "version" in dataset else ""
    title = f"{dataset['id']}: {_rows(dataset)} rows in {len(dataset['files']):,} file(s){version}"
    rows = [
        (
            field["path"],
            field["type"] + "[]" * field["repeated"],
            field["classification"],
            field["pii"],
            field["score"] or None,
            field["metrics"].get("nulls"),
            field["metrics"].get("distinct"),
            "; ".join(field["evidence"]),
        )
        for field in dataset["fields"]
    ]
    print_table(
        ("Field", "Type", "Classification", "PII", "Score", "Nulls", "Distinct", "Evidence"), rows, title
    )


def print_datasets(datasets: Iterable[Json]) -> None:
    rows = [
        (
            dataset["id"],
            len(dataset["files"]),
            _rows(dataset),
            len(dataset["fields"]),
            ", ".join(field["path"] for field in dataset["fields"] if field["pii"]),
        )
        for dataset in datasets
    ]
    print_table(("Dataset", "Files", "Rows", "Fields", "Personal"), rows)


def print_copies(copies: Iterable[Json], title: str) -> None:
    rows = [
        (
            copy["dataset"],
            copy["written"],
            len(copy["files"]) - copy["written"],
            copy["failed"],
            copy["records"],
            len(copy["masked_fields"]),
        )
        for copy in copies
        if copy["copied"]
    ]
    print_table(("Dataset", "Written", "Unchanged", "Failed", "Records", "Masked fields"), rows, title)


def print_plans(plans: Iterable[Json]) -> None:
    for plan in plans:
        keys = ("path", "classification", "action", "mask", "reason")
        rows = [[field[key] for key in keys] for field in plan["fields"]]
        print_table(("Field", "Classification", "Action", "Mask", "Why"), rows, plan["dataset"])


def _rows(dataset: Json) -> str:
    return f"{dataset['rows']:,}{'+' * dataset['sampled']}"
