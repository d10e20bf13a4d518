"""A node for each registry and each of its subjects, with their checks, built from the store."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import dagster as dg

from catalog_pipeline.catalog.outcomes import LINEAGE
from catalog_pipeline.lineage.registries import open_registry
from catalog_pipeline.lineage.subjects import QUALITY
from catalog_pipeline.model.datasets import Check, Dataset
from catalog_pipeline.model.errors import CatalogError
from catalog_pipeline.model.plurals import counted
from catalog_pipeline.model.serial import Json
from catalog_pipeline.orchestration import nodes
from catalog_pipeline.orchestration.checks import stored_checks
from catalog_pipeline.orchestration.guard import guarded
from catalog_pipeline.orchestration.names import Names, owner, tag_text
from catalog_pipeline.orchestration.places import URI, registry_place
from catalog_pipeline.views.asset_names import slug
from catalog_pipeline.workspace.workspace import Workspace

REACHABLE = "reachable"
_REGISTRY_CHECKS = (REACHABLE, "mappings_accepted", QUALITY)
_REMOVED = "Removed: the registry no longer has this subject."
_WEB_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)


def registry_nodes(workspace: Workspace, registry: str) -> dg.Definitions:
    names = Names(workspace)
    outcome, subjects = _stored(workspace, registry)
    checks = [dg.AssetCheckSpec(name, asset=names.registry_key(registry)) for name in _REGISTRY_CHECKS]
    checks += [dg.AssetCheckSpec(slug(c.name), asset=key) for key, c in _subject_checks(names, subjects)]
    name = names.name(f"{slug(registry)}__stored_checks")
    stored = stored_checks(name, checks, partial(_checks_now, workspace, registry))
    place = {URI: uri} if (uri := registry_place(workspace, registry)) else {}
    specs = [_registry_spec(workspace, registry, outcome), *(_subject_spec(names, each) for each in subjects)]
    specs = [spec.merge_attributes(metadata=place) for spec in specs]
    return dg.Definitions(assets=specs, asset_checks=[stored])


def has_subject_nodes(outcome: Json) -> bool:
    """Tell whether each subject has a node. If not, the registry's node stands for them all."""
    return bool(outcome["subjects"] <= nodes.MOST_NODES)


def reachable(failure: str | None) -> Check:
    return Check(REACHABLE, failure is None, failure or "the registry answered")


def registry_checks(outcome: Json) -> list[Check]:
    _, accepted, quality = _REGISTRY_CHECKS
    refusals = "; ".join(f"{note['file']}: {note['message']}" for note in outcome["problems"])
    issues = f"{counted(outcome['issues'], 'issue')} in {counted(outcome['subjects_with_issues'], 'subject')}"
    return [
        Check(accepted, not refusals, refusals or "no mapping file was refused"),
        Check(quality, not outcome["issues"], issues),
    ]


def subject_figures(subject: Dataset) -> dict[str, Any]:
    versions = {
        "version": subject.get("lineage_version"),
        "schema_version": subject.get("schema_version"),
        "mapping_version": subject.get("mapping_version"),
    }
    return {
        "subject": subject.name,
        **{name: number for name, number in versions.items() if number is not None},
        "fields": len(subject.leaves),
        "personal_fields": sum(node.pii for node in subject.leaves),
        **({nodes.REMOVED: True} if subject.get(nodes.REMOVED) else {}),
    }


def _stored(workspace: Workspace, registry: str) -> tuple[Json | None, Sequence[Dataset]]:
    """Return the last outcome, and the subjects that have nodes. No others are read."""
    if not workspace.has_store:
        return None, []
    with workspace.store.reading() as catalog:
        outcome = catalog.outcome(registry, LINEAGE)
        if not outcome or not has_subject_nodes(outcome):
            return outcome, []
        return outcome, nodes.without_oldest_removed(catalog.datasets(registry, with_removed=True).values())


def _subject_checks(names: Names, subjects: Sequence[Dataset]) -> list[tuple[dg.AssetKey, Check]]:
    live = (subject for subject in subjects if not subject.get(nodes.REMOVED))
    return [(names.subject_key(subject), check) for subject in live for check in subject.checks]


@guarded
def _checks_now(workspace: Workspace, registry: str) -> list[tuple[dg.AssetKey, Check]]:
    names = Names(workspace)
    outcome, subjects = _stored(workspace, registry)
    try:
        open_registry(workspace, registry).has_changed({}, turn=0)
        own = [reachable(None)]
    except CatalogError as error:
        own = [reachable(str(error))]
    own += registry_checks(outcome) if outcome else []
    return [(names.registry_key(registry), check) for check in own] + _subject_checks(names, subjects)


def _registry_spec(workspace: Workspace, registry: str, outcome: Json | None) -> dg.AssetSpec:
    names = Names(workspace)
    description = f"{counted(outcome['subjects'], 'subject')}." if outcome else "Not read yet."
    if outcome and not has_subject_nodes(outcome):
        description += " Too many to draw: find them with `catalog-pipeline search`."
    return dg.AssetSpec(
        names.registry_key(registry),
        deps=[names.lineage_key],
        description=description,
        group_name=names.group(registry),
        kinds={slug(workspace.config.registries[registry].type)},
    )


def _subject_spec(names: Names, subject: Dataset) -> dg.AssetSpec:
    tags = dict.fromkeys(subject.get("tags") or (), "true") | (subject.get("custom_tags") or {})
    owners = subject.get("owners") or []
    # Records too, as a mapping tags them.
    columns = [
        nodes.column(node, nodes.verdict_tags(node) | (node.get("tags") or {}))
        for node in subject.fields.values()
    ]
    # Anyone who can register a schema writes these, so only a web address becomes a link.
    resources = {
        f"resource {number}": dg.MetadataValue.url(url) if _WEB_ADDRESS.fullmatch(url) else url
        for number, url in enumerate(subject.get("resources") or (), 1)
    }
    as_written = {name: value for name, value in (("owners", owners), ("tags", tags)) if value}
    removed = {nodes.REMOVED: "true"} if subject.get(nodes.REMOVED) else {}
    return dg.AssetSpec(
        names.subject_key(subject),
        deps=[names.registry_key(subject.platform)],
        description=_REMOVED if removed else subject.get("documentation") or None,
        group_name=names.group(subject.platform),
        kinds={slug(subject.format), *removed},
        owners=list(dict.fromkeys(map(owner, owners))),
        tags={"pii": "true" if any(node.pii for node in subject.leaves) else "false"}
        | {tag_text(key): tag_text(value) for key, value in tags.items()}
        | removed,
        metadata={
            **nodes.console_link(names.workspace, subject),
            **subject_figures(subject),
            **resources,
            **as_written,
            "dagster/column_schema": dg.TableSchema(columns),
        },
    )
