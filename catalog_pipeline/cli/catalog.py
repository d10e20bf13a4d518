"""Commands that read the catalog."""

import csv
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from catalog_pipeline.cli.options import AnyDataset, AsJson, Config, DatasetName, examples, open_workspace
from catalog_pipeline.cli.output import print_json, print_table, say
from catalog_pipeline.cli.tables import (
    print_fields,
    print_found_datasets,
    print_hits,
    print_plans,
    print_subject,
)
from catalog_pipeline.model.changes import changes
from catalog_pipeline.model.errors import ConfigError, check_choice

if TYPE_CHECKING:
    from catalog_pipeline.store.catalog import Catalog

app = typer.Typer()


@app.command(
    epilog=examples(
        "search email",
        "search --pii --min-score 0.9",
        "search phone number --mask clear",
        "search --classification IBAN",
        "search --owner billing --tag Tier=gold",
        "search orders --datasets",
    )
)
def search(
    words: Annotated[
        list[str] | None,
        typer.Argument(help="In a name, description, owner or tag; or a kind, such as e-mail."),
    ] = None,
    classification: Annotated[
        str | None, typer.Option(help="Such as EMAIL: of a field, or of values in it.")
    ] = None,
    pii: Annotated[
        bool | None, typer.Option("--pii/--no-pii", help="Only personal fields, or only others.")
    ] = None,
    min_score: Annotated[float, typer.Option(min=0, max=1, help="Of the classification, from 0 to 1.")] = 0,
    owner: Annotated[str | None, typer.Option(help="One of a subject's owners, in full.")] = None,
    tag: Annotated[str | None, typer.Option(help="A plain tag, KEY=VALUE, or KEY= for any value.")] = None,
    mask: Annotated[str | None, typer.Option(help="masked, clear, or a method such as hash.")] = None,
    target: Annotated[str | None, typer.Option(help="Show and filter by this target's masks alone.")] = None,
    only_datasets: Annotated[bool, typer.Option("--datasets", help="List datasets, and no fields.")] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Find fields and datasets in the catalog, and show whether the fields are masked."""
    from catalog_pipeline.detect.kinds import kinds_named
    from catalog_pipeline.store.query import Query
    from catalog_pipeline.views.lists import search_all

    workspace = open_workspace(config)
    names = workspace.config.classification.names
    if classification and not kinds_named(classification, names):
        check_choice("classification", classification.upper(), names)
    query = Query(" ".join(words or ()), classification, pii, min_score, owner, tag, mask=mask, target=target)
    if only_datasets and query.is_about_fields:
        raise ConfigError("--datasets goes only with words, --owner and --tag")
    found = search_all(workspace, query, only_datasets)
    if as_json:
        print_json(found)
        return
    if only_datasets or found["datasets"]:
        print_found_datasets(found["datasets"])
    if not only_datasets:
        print_hits(found["fields"])


@app.command(epilog=examples("show customers", "show customers email", "show 'sales/*' --json"))
def show(
    name: DatasetName,
    field: Annotated[
        str | None, typer.Argument(metavar="[FIELD]", help="For all that is known of one field.")
    ] = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Show a dataset's fields and checks, or one field in full."""
    from catalog_pipeline.catalog.lookup import field_path, find_dataset, find_datasets
    from catalog_pipeline.catalog.reports import dataset_json, field_json

    with _catalog(config) as catalog:
        datasets = [find_dataset(catalog, name)] if field else find_datasets(catalog, name)
    node = datasets[0].fields[field_path(datasets[0], field)] if field else None
    if as_json:
        print_json(
            field_json(node) if node else {"datasets": [dataset_json(dataset) for dataset in datasets]}
        )
    elif node:
        rows = [
            (
                key,
                str(found.value),
                found.origin,
                " ".join(found.evidence),
                found.overruled and str(found.overruled.value),
            )
            for key, found in node.properties.items()
        ]
        print_table(("Property", "Value", "Origin", "Evidence", "Overrules"), rows, f"{field}: {node.type}")
        print_table(("Metric", "Value"), ((key, str(value)) for key, value in node.metrics.items()))
    else:
        for dataset in datasets:
            shown = dataset_json(dataset)
            (print_subject if "subject" in shown else print_fields)(shown)
            checks = [
                (check.name, "passed" if check.passed else "FAILED", check.message)
                for check in dataset.checks
            ]
            print_table(("Check", "Result", "Detail"), checks)


@app.command(epilog=examples("history customers"))
def history(name: DatasetName, as_json: AsJson = False, config: Config = None) -> None:
    """List a dataset's versions: when, who and what."""
    from catalog_pipeline.catalog.history import history_of
    from catalog_pipeline.catalog.lookup import find_dataset

    with _catalog(config) as catalog:
        entries = history_of(catalog, find_dataset(catalog, name))
    if as_json:
        print_json({"versions": entries})
        return
    rows = (list({**entry, "changes": "\n".join(entry["changes"])}.values()) for entry in entries)
    headings = ["Version", "Revision", "When", "Who", "Why", "Changes"]
    print_table(headings + ["OpenLineage version"] * ("lineage_version" in entries[0]), rows)


@app.command(epilog=examples("diff customers 1 3", "diff customers 2"))
def diff(
    name: DatasetName,
    old: Annotated[int, typer.Argument(metavar="FROM")],
    new: Annotated[int | None, typer.Argument(metavar="[TO]", help="Else the current version.")] = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Show what differs between two versions of a dataset."""
    from catalog_pipeline.catalog.history import find_version, phrases
    from catalog_pipeline.catalog.lookup import find_dataset

    with _catalog(config) as catalog:
        versions = catalog.history(find_dataset(catalog, name).key)
    pair = [find_version(versions, number).dataset for number in (old, len(versions) if new is None else new)]
    if as_json:
        print_json({"changes": [vars(change) for change in changes(*pair)]})
    else:
        say("\n".join(phrases(*pair)) or "No differences.")


@app.command(epilog=examples("export > catalog.json", "export customers --format csv > customers.csv"))
def export(
    name: AnyDataset = None,
    form: Annotated[
        Literal["json", "csv"], typer.Option("--format", help="CSV has a row for each field.")
    ] = "json",
    config: Config = None,
) -> None:
    """Print the catalog as JSON, or as CSV that is safe to open in a spreadsheet.

    There, a cell that starts like a formula gets a leading apostrophe.
    """
    from catalog_pipeline.catalog.lookup import find_datasets
    from catalog_pipeline.catalog.reports import dataset_json, spreadsheet_rows

    with _catalog(config) as catalog:
        datasets = find_datasets(catalog, name)
    if form == "json":
        print_json({"datasets": [dataset_json(dataset) for dataset in datasets]})
    else:
        # Quoted throughout, so that a spreadsheet that splits at semicolons starts no cell inside ours.
        csv.writer(sys.stdout, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(
            spreadsheet_rows(datasets)
        )


@app.command(epilog=examples("preview", "preview customers --target vendor"))
def preview(
    name: AnyDataset = None,
    target: Annotated[str | None, typer.Option(help="Else the first target.")] = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Show what masking would do with each field. Writes nothing."""
    from catalog_pipeline.masking.preview import masking_plans

    plans = masking_plans(open_workspace(config), name, target)
    if as_json:
        print_json({"plans": plans})
    else:
        print_plans(plans)


@app.command(epilog=examples("plugins"))
def plugins(config: Config = None) -> None:
    """List the built-in and installed plugins."""
    from catalog_pipeline.plugins.loader import available_plugins
    from catalog_pipeline.workspace.config_path import find_config
    from catalog_pipeline.workspace.workspace import Workspace

    print_table(("Plugin", "What it does"), available_plugins(Workspace(find_config(config))).items())


def _catalog(config: Path | None) -> AbstractContextManager["Catalog"]:
    from catalog_pipeline.catalog.lookup import reading

    return reading(open_workspace(config))
