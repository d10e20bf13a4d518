"""Reports the state of each registry's mappings, and applies those that wait."""

import time

from catalog_pipeline.access.audit import audited
from catalog_pipeline.access.principal import Action, Principal
from catalog_pipeline.catalog.outcomes import LINEAGE
from catalog_pipeline.lineage.outbox import deliver
from catalog_pipeline.lineage.previews import read_mapping
from catalog_pipeline.lineage.sync import evaluate
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.schemas import Language
from catalog_pipeline.model.serial import Json
from catalog_pipeline.store.subjects import Mappings, State, Subjects
from catalog_pipeline.workspace.workspace import Workspace

_USUAL = (Language.AVRO, Language.JSON, Language.PROTOBUF)
_DELIVERY_SECONDS = 5


def standings(workspace: Workspace, principal: Principal) -> list[Json]:
    """Describe the registries whose mappings the caller may change, without connecting to them."""
    principal.require_any(Action.LINEAGE_IMPORT)
    names = [name for name in workspace.config.registries if principal.may(Action.LINEAGE_IMPORT, name)]
    return [_registry(workspace, name) for name in names]


def present_mapping(workspace: Workspace, principal: Principal, registry: str, schema_type: str) -> Json:
    """Describe the mapping that the next run would use. A deletion counts as a version too."""
    principal.require_registry(Action.LINEAGE_IMPORT, registry)
    return _present(workspace, registry, Language.named(schema_type))


def apply_now(workspace: Workspace, principal: Principal, registry: str) -> Json | None:
    """Sync a registry at once if a mapping waits, and return the outcome. Other syncs need `RUN`."""
    principal.require_registry(Action.LINEAGE_IMPORT, registry)
    if not _registry(workspace, registry)["is_waiting"]:
        return None
    outcome, _ = evaluate(workspace, registry, int(time.time() // 60))
    with audited(workspace, principal, "mapping") as (_, audit):
        audit.note("mapping.apply", registry, new_versions=outcome["new_versions"])
    return outcome | {"warnings": deliver(workspace, _DELIVERY_SECONDS).warnings}


def _registry(workspace: Workspace, name: str) -> Json:
    config = workspace.config.registries[name]
    with workspace.store.reading() as catalog:
        states = [each for each in Subjects(catalog.connection).states(name).values() if not each.is_removed]
        mapped = Mappings(catalog.connection).in_force(name)
        is_synced = bool(states or catalog.outcome(name, LINEAGE))
    in_use = {*_USUAL, *mapped, *config.mappings, *(state.language for state in states)}
    types = [
        _standing(_present(workspace, name, each), [s for s in states if s.language == each], is_synced)
        for each in Language
        if each in in_use
    ]
    is_waiting = any(each["is_waiting"] for each in types)
    return {
        "name": name,
        "kind": config.type,
        "is_synced": is_synced,
        "is_waiting": is_waiting,
        "types": types,
    }


def _standing(present: Json, states: list[State], is_synced: bool) -> Json:
    version = present["version"] if present["document"] else None
    is_behind = any(state.mapping_version != version for state in states) if is_synced else bool(version)
    return present | {
        "subjects": len(states),
        "with_issues": sum(state.issues > 0 for state in states),
        "issues": sum(state.issues for state in states),
        "is_waiting": is_behind or present["is_file_newer"],
    }


def _present(workspace: Workspace, registry: str, language: str) -> Json:
    with workspace.store.reading() as catalog:
        latest = Mappings(catalog.connection).latest(registry, str(language))
    document = stored = latest.document if latest else None
    file, problem = workspace.config.registries[registry].mappings.get(language), None
    try:
        document = read_mapping(workspace.path(file), file, stored).to_json() if file else stored
    except ConfigError as error:  # the last good version stays in force
        problem = str(error)
    return {
        "registry": registry,
        "type": str(language),
        "version": latest.version if latest else 0,
        "author": latest and latest.author,
        "at": latest and latest.at.isoformat(timespec="seconds"),
        "document": document,
        "file": file,
        "is_file_newer": document != stored,
        # The next run deletes a mapping whose line has left `catalog.yaml`, unless it is saved here first.
        "has_lost_its_file": bool(stored and latest and latest.file and not file),
        "problem": problem,
    }
