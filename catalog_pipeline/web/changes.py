"""The changes to the catalog that the API and the console share. Each checks the right first."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from catalog_pipeline.access.errors import ConflictError, FieldError, NotFoundError
from catalog_pipeline.access.principal import Action, Principal
from catalog_pipeline.catalog import lookup
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.lineage import mapping_versions
from catalog_pipeline.lineage.mapping import Mapping as LineageMapping
from catalog_pipeline.masking.withdrawal import Withdrawal, withdraw_pending
from catalog_pipeline.masks import MaskRule
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import DECIDABLE
from catalog_pipeline.model.errors import ConfigError, InputError, check_choice
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.model.serial import Json
from catalog_pipeline.review import corrections
from catalog_pipeline.store.repository import Binding, Registered
from catalog_pipeline.workspace.repository import repository
from catalog_pipeline.workspace.workspace import Workspace


def review(
    workspace: Workspace,
    principal: Principal,
    fields: Mapping[str, Sequence[str]],
    values: Mapping[str, Any],
    cleared: Iterable[str] = (),
) -> list[Json]:
    """Decide the same about many fields, given by the id of their dataset. All are checked before any is set.

    `values` and `cleared` name what is in `DECIDABLE`; `{"approved": True}` accepts the verdicts.
    """
    datasets = {id: _dataset(workspace, principal, id) for id in fields}
    values, cleared = _checked(workspace, values), list(cleared)
    with _field("clear"):
        names = [*values, *(check_choice("property", name, DECIDABLE) for name in cleared)]
    if not names:
        raise FieldError("set", "give something to set, or to clear")
    for id, dataset in datasets.items():
        with _field("fields"), workspace.store.reading() as catalog:
            lookup.reviewable_paths(catalog, dataset, fields[id])
    return [*map(_json, corrections.decide(workspace, fields, principal, values, cleared))]


def retry_withdrawal(workspace: Workspace, principal: Principal, source: str) -> Withdrawal:
    principal.require(Action.REVIEW, source)
    return withdraw_pending(Platform(workspace, source))


def revert(workspace: Workspace, principal: Principal, id: str, version: int) -> Json:
    dataset = _dataset(workspace, principal, id)
    if not 1 <= version <= dataset.version:
        raise FieldError("version", f"choose from 1 to {dataset.version}")
    return _json(corrections.revert(workspace, dataset.id, version, principal))


def set_mapping(
    workspace: Workspace,
    principal: Principal,
    registry: str,
    schema_type: str,
    document: bytes | LineageMapping,
    seen: int | None = None,
) -> tuple[Json, bool]:
    """Store a mapping. Return the version in force, and whether it is new."""
    language = _changeable(workspace, principal, registry, schema_type)
    if isinstance(document, bytes):
        document = LineageMapping.parse(document)
    return mapping_versions.set_mapping(workspace, registry, language, document, principal, seen)


def delete_mapping(
    workspace: Workspace, principal: Principal, registry: str, schema_type: str, seen: int | None = None
) -> Json:
    language = _changeable(workspace, principal, registry, schema_type)
    if all(each["type"] != language for each in mapping_versions.mappings_in_force(workspace, registry)):
        raise NotFoundError(f"{registry} has no {language} mapping")
    return mapping_versions.set_mapping(workspace, registry, language, None, principal, seen)[0]


def register_schema(
    workspace: Workspace, principal: Principal, name: str, schema: Schema | None, format: str | None
) -> tuple[Registered, bool]:
    principal.require_repository(Action.REGISTER)
    try:
        return repository(workspace).register(name, schema, format, principal)
    except InputError as error:
        raise FieldError("schema", str(error)) from None
    except ConfigError as error:
        raise FieldError("name" if "schema's name" in str(error) else "format", str(error)) from None


def bind_topic(
    workspace: Workspace, principal: Principal, topic: str, reference: str, is_pattern: bool
) -> Binding:
    principal.require_repository(Action.REGISTER)
    with _field("schema"):
        repository(workspace).get(reference)
    with _field("topic"):
        return repository(workspace).bind(topic, reference, is_pattern, principal)


def unbind_topic(workspace: Workspace, principal: Principal, topic: str, is_pattern: bool) -> None:
    principal.require_repository(Action.REGISTER)
    try:
        repository(workspace).unbind(topic, is_pattern, principal)
    except ConfigError as error:
        raise NotFoundError(str(error)) from None


@contextmanager
def _field(name: str) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise FieldError(name, str(error)) from None


def _changeable(workspace: Workspace, principal: Principal, registry: str, schema_type: str) -> str:
    principal.require_registry(Action.LINEAGE_IMPORT, registry)
    language = schema_type.upper()
    if file := workspace.config.registries[registry].mappings.get(language):
        raise ConflictError(f"catalog.yaml takes the {language} mapping of {registry} from {file}: edit that")
    return language


def _dataset(workspace: Workspace, principal: Principal, id: str) -> Dataset:
    """Find a dataset to review by its exact id, since a search by name would reach other tenants."""
    principal.require(Action.REVIEW, id.partition("/")[0])
    with workspace.store.reading() as catalog:
        found = lookup.with_id(catalog, id)
    if found is None:
        raise NotFoundError(f"there is no dataset '{id}'")
    return found


def _checked(workspace: Workspace, given: Mapping[str, Any]) -> Json:
    with _field("set"):
        values = {check_choice("property", name, DECIDABLE): value for name, value in given.items()}
    if values.get("classification"):
        with _field("set.classification"):
            known = workspace.config.classification.names
            values["classification"] = check_choice("classification", values["classification"].upper(), known)
    if "mask" in values:
        with _field("set.mask"):
            # Before it is parsed, which would import what `use` names.
            if isinstance(values["mask"], Mapping) and "use" in values["mask"]:
                raise ConfigError("a custom mask names code to load: set it in catalog.yaml or by command")
            values["mask"] = MaskRule.parse(values["mask"]).to_json()
    return values


def _json(done: corrections.Correction) -> Json:
    return {
        "dataset": done.dataset.id,
        "version": done.dataset.version,
        "is_new_version": done.is_new_version,
        "withdrawn": done.withdrawn,
        "pending": [each._asdict() for each in done.pending],
        "followed": done.followed,
        "obstacles": done.obstacles,
    }
