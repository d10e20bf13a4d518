"""The tables that `search` prints."""

from collections.abc import Sequence

from catalog_pipeline.cli.output import print_table
from catalog_pipeline.model.serial import Json


def print_datasets(datasets: Sequence[Json]) -> None:
    rows = (
        (each["id"], ", ".join(each["owners"]), each["fields"], each["personal_fields"]) for each in datasets
    )
    print_table(("Dataset", "Owners", "Fields", "Personal"), rows)


def print_hits(hits: Sequence[Json]) -> None:
    """Print fields, with a column for each target that any of them is copied to."""
    targets = list(dict.fromkeys(target for hit in hits for target in hit["masks"]))
    rows = (
        [
            *(hit[key] for key in ("dataset", "path", "type", "classification", "pii", "score")),
            ", ".join(hit["contains"]),
            *(_mask(hit["masks"].get(target)) for target in targets),
        ]
        for hit in hits
    )
    headings = "Dataset", "Field", "Type", "Classification", "PII", "Score", "Contains"
    print_table([*headings, *(f"In {target}" for target in targets)], rows)


def _mask(mask: Json | None) -> str:
    if mask is None:
        return ""
    state = f"masked: {mask['mask']}" if mask["mask"] else mask["state"]
    return f"{state} ({mask['note']})" if mask["note"] else state
