"""Commands by which a person corrects the catalog and looks after keys."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from catalog_pipeline.cli.options import (
    AnyDataset,
    AsJson,
    Author,
    Config,
    DatasetName,
    examples,
    open_workspace,
)
from catalog_pipeline.cli.output import print_json, print_table, say, warn
from catalog_pipeline.model.errors import ConfigError, StorageError
from catalog_pipeline.model.plurals import counted

if TYPE_CHECKING:
    from catalog_pipeline.review.corrections import Correction
    from catalog_pipeline.workspace.workspace import Workspace

app = typer.Typer()
review = typer.Typer(help="List what awaits review; approve, set or clear verdicts.", no_args_is_help=True)
keys = typer.Typer(help="List and rotate the targets' keys.", no_args_is_help=True)
app.add_typer(review, name="review")
app.add_typer(keys, name="keys")

Fields = Annotated[list[str], typer.Argument(metavar="FIELD...", help="Paths, such as address.city.")]


@review.command("list", epilog=examples("review list", "review list customers"))
def list_for_review(name: AnyDataset = None, as_json: AsJson = False, config: Config = None) -> None:
    """List the fields that are new or uncertain, hold stray personal values, or are wrongly declared."""
    from catalog_pipeline.catalog.review_list import awaiting_review

    fields = awaiting_review(open_workspace(config), name)
    if as_json:
        print_json({"fields": fields})
    elif fields:
        names = ("dataset", "path", "why", "classification", "score")
        rows = ([*map(field.get, names), "; ".join(field["evidence"]), _shapes(field)] for field in fields)
        print_table(("Dataset", "Field", "Why", "Classification", "Score", "Evidence", "Shapes"), rows)
    else:
        say("Nothing awaits review.")


@review.command(epilog=examples("review approve customers loyalty_tier channel"))
def approve(name: DatasetName, fields: Fields, author: Author = None, config: Config = None) -> None:
    """Accept the verdicts on some fields. A personal one is pinned, and a harmless new field is copied."""
    _decide(config, name, fields, author, {"approved": True})


@review.command(
    "set",
    epilog=examples(
        "review set customers nickname --classification USERNAME",
        "review set stores city --no-pii",
        "review set payments card_number --mask '{method: partial, keep: 4}'",
    ),
)
def set_verdict(
    name: DatasetName,
    fields: Fields,
    classification: Annotated[str | None, typer.Option(help="A classification, or 'none'.")] = None,
    pii: Annotated[bool | None, typer.Option("--pii/--no-pii", help="Whether it is personal.")] = None,
    description: Annotated[str | None, typer.Option(help="Shown with the field, and searched.")] = None,
    mask: Annotated[str | None, typer.Option(help="A mask, written as in catalog.yaml.")] = None,
    author: Author = None,
    config: Config = None,
) -> None:
    """Decide about some fields. It outranks the plugins, and survives every crawl."""
    import yaml

    given = {"classification": classification, "pii": pii, "description": description, "mask": mask}
    values: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    if not values:
        raise ConfigError("give --classification, --pii, --no-pii, --description or --mask")
    if classification and classification.lower() == "none":
        values["classification"] = None
    try:
        values |= {"mask": yaml.load(mask, yaml.BaseLoader)} if mask else {}
    except yaml.YAMLError:
        raise ConfigError("--mask takes a name, or a mapping such as '{method: partial, keep: 4}'") from None
    _decide(config, name, fields, author, values)


@review.command(epilog=examples("review clear stores city", "review clear payments card_number --only mask"))
def clear(
    name: DatasetName,
    fields: Fields,
    only: Annotated[
        list[str] | None, typer.Option(help="classification, pii, description, mask or approved.")
    ] = None,
    author: Author = None,
    config: Config = None,
) -> None:
    """Take back decisions about some fields, so that the plugins' verdicts hold again."""
    from catalog_pipeline.model.decisions import DECIDABLE

    _decide(config, name, fields, author, {}, only or list(DECIDABLE))


@app.command(epilog=examples("revert customers 2"))
def revert(name: DatasetName, version: int, author: Author = None, config: Config = None) -> None:
    """Bring back the verdicts of an earlier version, as a new version."""
    from catalog_pipeline.review import corrections

    workspace = open_workspace(config)
    _report(workspace, corrections.revert(workspace, name, version, author))


@keys.command("list", epilog=examples("keys list"))
def list_keys(config: Config = None) -> None:
    """Show where each target's key comes from, and the id of the key that its copies were made with."""
    from catalog_pipeline.masking.targets import open_target
    from catalog_pipeline.workspace.keys import key_origin

    workspace, rows = open_workspace(config), []
    for name in workspace.config.masking.targets:
        try:
            key_id = open_target(workspace, name).key_id
        except StorageError as error:
            key_id = "unknown"
            warn(f"target {name}: {error}")
        rows.append((name, key_origin(workspace, name), key_id))
    print_table(("Target", "Key from", "Copies made with"), rows)


@keys.command(epilog=examples("keys rotate test"))
def rotate(target: str, config: Config = None) -> None:
    """Accept the key that is now configured for a target. Copies made with the old one are removed."""
    from catalog_pipeline.masking.targets import open_target, rotate_key
    from catalog_pipeline.workspace.keys import generate_key

    workspace = open_workspace(config)
    if notice := generate_key(workspace):
        warn(notice)
    withdrawn = rotate_key(workspace, target)
    key_id = open_target(workspace, target).key_id
    say(f"{target} now uses key {key_id}. {withdrawn:,} old copies were removed.")


def _shapes(field: dict[str, Any]) -> str:
    return "\n".join(f"{each['shape']} ({each['share']:.0%})" for each in field["metrics"].get("shapes", ()))


def _decide(
    config: Config,
    name: str,
    fields: list[str],
    author: str | None,
    values: dict[str, Any],
    cleared: list[str] | None = None,
) -> None:
    from catalog_pipeline.review.corrections import decide

    workspace = open_workspace(config)
    _report(workspace, *decide(workspace, {name: fields}, author, values, cleared or ()))


def _report(workspace: "Workspace", correction: "Correction") -> None:
    from catalog_pipeline.orchestration.webserver import reload_definitions

    dataset = correction.dataset
    if correction.is_new_version:
        copies = " The next run remakes the affected copies." if dataset.files else ""
        say(f"{dataset.id} is now at version {dataset.version}.{copies}")
    else:
        say(f"The decision is recorded, and {dataset.id} stays at version {dataset.version}.")
    for place in correction.followed:
        say(f"{place['field']} of {place['dataset']} is masked alike, so that the copies still join.")
    if correction.withdrawn:
        warn(f"{counted(correction.withdrawn, 'copy', 'copies')} held a field in the clear: withdrawn.")
    for message in (*correction.obstacles, *correction.pending):
        warn(f"{message}.")
    if (correction.is_new_version or correction.withdrawn) and (failure := reload_definitions(workspace)):
        warn(failure)
    if correction.pending:
        raise typer.Exit(1)
