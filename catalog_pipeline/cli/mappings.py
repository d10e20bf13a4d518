"""Commands for mappings and subjects."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from catalog_pipeline.cli.options import AsJson, Author, Config, examples, open_workspace
from catalog_pipeline.cli.output import print_json, print_notes, print_table, say, warn
from catalog_pipeline.cli.tables import print_issues
from catalog_pipeline.model.errors import ConfigError

if TYPE_CHECKING:
    from catalog_pipeline.workspace.workspace import Workspace

app = typer.Typer()
mappings = typer.Typer(help="Try, set and read the mappings of schema annotations.", no_args_is_help=True)
subjects = typer.Typer(help="Catalog the subjects of schema registries, and list them.", no_args_is_help=True)
app.add_typer(mappings, name="mappings")
app.add_typer(subjects, name="subjects")

_PARTS = {"ops": "operation", "custom_tags": "custom tag", "column_tags": "column tag"}

MappingFile = Annotated[Path, typer.Argument(metavar="MAPPING.json")]
Registry = Annotated[str, typer.Argument(metavar="REGISTRY", help="Its name in catalog.yaml.")]
AnyRegistry = Annotated[str | None, typer.Argument(metavar="[REGISTRY]", help="Else all registries.")]
SchemaType = Annotated[str, typer.Argument(metavar="TYPE", help="Such as avro, json or protobuf.")]
AnySubject = Annotated[str | None, typer.Argument(metavar="[SUBJECT]", help="A name or pattern. Else all.")]


@mappings.command("test", epilog=examples("mappings test mapping.json customer-event.avsc"))
def try_mapping(
    mapping: MappingFile,
    schema: Annotated[Path, typer.Argument(metavar="SCHEMA_FILE", help="Ends in .avsc, .json or .proto.")],
) -> None:
    """Evaluate a mapping on a schema file, and print the dataset and its issues.

    It needs no workspace, stores nothing, and exits with 1 if there are issues.
    """
    from catalog_pipeline.lineage.previews import preview_files

    result = preview_files(mapping, schema)
    print_json(result)
    raise typer.Exit(1 if result["issues"] else 0)


@mappings.command("set", epilog=examples("mappings set events avro mapping.json"))
def set_mapping(
    registry: Registry, kind: SchemaType, file: MappingFile, author: Author = None, config: Config = None
) -> None:
    """Set a registry's mapping for one schema type. Refused where catalog.yaml names a file, which wins."""
    from catalog_pipeline.lineage import mapping_versions as stored
    from catalog_pipeline.lineage.previews import read_mapping

    workspace, mapping = open_workspace(config), read_mapping(file)
    latest, is_new = stored.set_mapping(workspace, registry, kind, mapping, author)
    name, version = f"The {latest['type']} mapping of {registry}", latest["version"]
    if is_new:
        say(f"{name} is now at version {version}. The next run applies it.")
    else:
        say(f"{name} is unchanged, at version {version}.")


@mappings.command("delete", epilog=examples("mappings delete events avro"))
def delete_mapping(
    registry: Registry, kind: SchemaType, author: Author = None, config: Config = None
) -> None:
    """Delete a mapping that a command set. Its versions are kept."""
    from catalog_pipeline.lineage import mapping_versions as stored

    workspace = open_workspace(config)
    latest, _ = stored.set_mapping(workspace, registry, kind, None, author)
    say(f"The {latest['type']} mapping of {registry} is deleted. The next run removes what it gave.")


@mappings.command(
    "show", epilog=examples("mappings show events avro", "mappings show events avro --version 1")
)
def show_mapping(
    registry: Registry,
    kind: SchemaType,
    version: Annotated[int | None, typer.Option(help="Else the latest.")] = None,
    config: Config = None,
) -> None:
    """Print a mapping, as JSON that `mappings set` takes."""
    from catalog_pipeline.lineage.mapping_versions import mapping_document

    print_json(mapping_document(_with_files_loaded(config, registry), registry, kind, version))


@mappings.command("list", epilog=examples("mappings list"))
def list_mappings(registry: AnyRegistry = None, as_json: AsJson = False, config: Config = None) -> None:
    """List the mappings in force."""
    from catalog_pipeline.lineage.mapping_versions import mappings_in_force

    workspace = _with_files_loaded(config, registry)
    found = [each for name in _registries(workspace, registry) for each in mappings_in_force(workspace, name)]
    _print("mappings", found, ("registry", "type", "version", "at", "author", "file"), as_json)


@mappings.command("history", epilog=examples("mappings history events avro"))
def mapping_versions(
    registry: Registry, kind: SchemaType, as_json: AsJson = False, config: Config = None
) -> None:
    """List a mapping's versions: when, who and what."""
    from catalog_pipeline.lineage.mapping_versions import mapping_history

    found = mapping_history(_with_files_loaded(config, registry), registry, kind)
    _print("versions", found, ("version", "at", "author", "file", "changes"), as_json)


@mappings.command(
    epilog=examples("mappings suggest events avro", "mappings suggest events avro --mapping > mapping.json")
)
def suggest(
    registry: Registry,
    kind: SchemaType,
    as_mapping: Annotated[
        bool, typer.Option("--mapping", help="Print the recommended ones, as JSON that `mappings set` takes.")
    ] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Suggest expressions from the annotations in a registry's schemas. Stores nothing."""
    from catalog_pipeline.lineage.wizard import suggestions

    found = suggestions.suggest(open_workspace(config), registry, kind)
    if cause := found["stale_because"]:
        warn(f"warning: the schemas of the last sync are used, as the registry could not be read: {cause}")
    if as_mapping or as_json:
        print_json(found["mapping"] if as_mapping else found)
        return
    keys = ("key", "expression", "is_required", "is_recommended", "example")
    rows = [
        [title, *(each[key] for key in keys), f"{each['share']:.0%}"]
        for part, title in _PARTS.items()
        for each in found[part]
    ]
    if rows:
        print_table(("Kind", "Name", "Expression", "Required", "Recommended", "Example", "Found in"), rows)
    looked = f"{found['examined']:,} of {found['subjects']:,} {found['type']} subjects"
    say(f"From {looked}, and their {found['fields']:,} fields." if rows else f"No annotations in {looked}.")


@subjects.command(epilog=examples("subjects sync", "subjects sync events --all"))
def sync(
    registry: AnyRegistry = None,
    everything: Annotated[bool, typer.Option("--all", help="Evaluate unchanged subjects too.")] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Catalog what changed in the registries and deliver the events, without Dagster.

    Exits with 1 if a registry cannot be reached or a mapping file is refused.
    """
    from catalog_pipeline.lineage.outbox import deliver
    from catalog_pipeline.lineage.sync import evaluate
    from catalog_pipeline.registries.base import RegistryError

    workspace, outcomes, problems = open_workspace(config), [], []
    if not workspace.config.registries:
        raise ConfigError("catalog.yaml names no registries")
    for name in _registries(workspace, registry):
        try:
            outcome, _ = evaluate(workspace, name, int(time.time() // 60), everything)
        except RegistryError as error:
            problems.append({"file": name, "message": str(error)})
        else:
            outcomes.append({"registry": name, **outcome})
            problems += outcome["problems"]
    keys = ("registry", "subjects", "evaluated", "new_versions", "removed", "issues")
    _print("registries", outcomes, keys, as_json)
    for warning in deliver(workspace).warnings:
        warn(f"warning: {warning}")
    print_notes(problems, ())
    raise typer.Exit(1 if problems else 0)


@subjects.command("list", epilog=examples("subjects list", "subjects list 'events/orders*'"))
def list_subjects(name: AnySubject = None, as_json: AsJson = False, config: Config = None) -> None:
    """List subjects with their versions, owners and tags."""
    keys = ("id", "format", "schema_version", "lineage_version", "owners", "tags")
    _print("subjects", _subjects(config, name), keys, as_json)


@subjects.command(epilog=examples("subjects issues", "subjects issues orders-value --json"))
def issues(name: AnySubject = None, as_json: AsJson = False, config: Config = None) -> None:
    """List the quality issues that the mappings met."""
    found = [{"dataset": each["id"], **issue} for each in _subjects(config, name) for issue in each["issues"]]
    if as_json:
        print_json({"issues": found})
    elif found:
        print_issues(found)
    else:
        say("No issues.")


@subjects.command(epilog=examples("subjects openlineage orders-value"))
def openlineage(name: Annotated[str, typer.Argument(metavar="SUBJECT")], config: Config = None) -> None:
    """Print a subject's OpenLineage dataset."""
    from catalog_pipeline.catalog.lookup import find_dataset, reading
    from catalog_pipeline.lineage.sync import openlineage_dataset

    with reading(open_workspace(config)) as catalog:
        print_json(openlineage_dataset(catalog, find_dataset(catalog, name)))


def _registries(workspace: "Workspace", given: str | None) -> list[str]:
    return [given] if given else list(workspace.config.registries)


def _with_files_loaded(config: Path | None, registry: str | None) -> "Workspace":
    """Open the workspace and load its mapping files, to show what the next run will use."""
    from catalog_pipeline.lineage.mapping_versions import load_files

    workspace = open_workspace(config)
    for name in _registries(workspace, registry):
        print_notes(load_files(workspace, name), ())
    return workspace


def _subjects(config: Path | None, pattern: str | None) -> list[dict[str, Any]]:
    from catalog_pipeline.catalog.lookup import list_subjects, reading

    with reading(open_workspace(config)) as catalog:
        return list_subjects(catalog, pattern)


def _print(name: str, rows: list[dict[str, Any]], keys: tuple[str, ...], as_json: bool) -> None:
    if as_json:
        print_json({name: rows})
        return
    cells = (
        [", ".join(row[key]) if isinstance(row[key], list) else row[key] for key in keys] for row in rows
    )
    print_table([key.replace("_", " ").capitalize() for key in keys], cells)
