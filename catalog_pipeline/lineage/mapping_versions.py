"""Sets and reads the versions of mappings. Where `catalog.yaml` names a file, that file wins."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from catalog_pipeline.access.audit import Author, audited
from catalog_pipeline.access.errors import ConflictError
from catalog_pipeline.lineage.mapping import Mapping
from catalog_pipeline.lineage.previews import compiled, read_mapping
from catalog_pipeline.model.errors import ConfigError, check_choice
from catalog_pipeline.model.schemas import Language
from catalog_pipeline.model.serial import Json
from catalog_pipeline.store.subjects import Mappings, MappingVersion
from catalog_pipeline.workspace.config_path import CONFIG_NAME
from catalog_pipeline.workspace.workspace import Workspace


@dataclass
class Files:
    """How a registry's mapping files differ from the store."""

    changed: dict[str, Json | None] = field(default_factory=dict)  # None where no file is named any more
    problems: list[Json] = field(default_factory=list)


def compare_files(workspace: Workspace, registry: str) -> Files:
    named = _named_files(workspace, registry)
    with workspace.store.reading() as catalog:
        stored = Mappings(catalog.connection).in_force(registry)
    files = Files({language: None for language, old in stored.items() if old.file and language not in named})
    for language, file in named.items():
        old = stored.get(language)
        try:
            document = read_mapping(workspace.path(file), file, old.document if old else None).to_json()
        except ConfigError as error:
            files.problems.append({"file": file, "message": str(error).removeprefix(f"{file}: ")})
        else:
            if not old or (old.document, old.file) != (document, file):
                files.changed[language] = document
    return files


def load_files(workspace: Workspace, registry: str) -> list[Json]:
    """Store the mapping files that changed. Return those refused, whose mappings stay as they were."""
    files, named = compare_files(workspace, registry), _named_files(workspace, registry)
    for language, document in files.changed.items():
        with workspace.store.changing(CONFIG_NAME, "mapping") as catalog:
            Mappings(catalog.connection).put(registry, language, document, named.get(language), CONFIG_NAME)
    return files.problems


def set_mapping(
    workspace: Workspace,
    registry: str,
    language: str,
    mapping: Mapping | None,
    author: Author | None,
    seen: int | None = None,
) -> tuple[Json, bool]:
    """Store a mapping, or delete it with None.

    Return the latest version, and whether it is new. The next run applies it. Raise `ConflictError` if it
    would replace another version than `seen`.
    """
    language = Language.named(language).value
    if file := _named_files(workspace, registry).get(language):
        raise ConfigError(
            f"{CONFIG_NAME} takes the {language} mapping of {registry} from {file}, and wins: change it there"
        )
    document = compiled(mapping).to_json() if mapping else None
    with audited(workspace, author, "mapping") as (catalog, audit):
        stored = Mappings(catalog.connection)
        last = stored.latest(registry, language)
        if last and seen not in (None, last.version) and last.document != document:
            raise ConflictError(f"{last.author} changed this mapping in the meantime")
        if mapping is None and language not in stored.in_force(registry):
            raise _no_mapping(registry, language)
        if is_new := stored.put(registry, language, document, None, catalog.author):
            place = {"type": language, "version": last.version + 1 if last else 1}
            if document is None:
                audit.note("mapping.delete", registry, **place)
            else:
                changes = list(_changes(last.document if last else None, document))
                audit.note("mapping.set", registry, **place, changes=changes)
    return mapping_history(workspace, registry, language)[-1], is_new


def mappings_in_force(workspace: Workspace, registry: str) -> list[Json]:
    _named_files(workspace, registry)
    with workspace.store.reading() as catalog:
        return [_json(found) for found in Mappings(catalog.connection).in_force(registry).values()]


def mapping_history(workspace: Workspace, registry: str, language: str) -> list[Json]:
    """Return a mapping's versions, the oldest first, each with what it changed."""
    _named_files(workspace, registry)
    language = Language.named(language).value
    with workspace.store.reading() as catalog:
        versions = Mappings(catalog.connection).history(registry, language)
    if not versions:
        raise _no_mapping(registry, language)
    earlier = [None, *(each.document for each in versions)]
    return [
        {**_json(each), "changes": list(_changes(before, each.document))}
        for before, each in zip(earlier, versions, strict=False)
    ]


def mapping_document(workspace: Workspace, registry: str, language: str, version: int | None = None) -> Json:
    versions = mapping_history(workspace, registry, language)
    if version is not None and not 1 <= version <= len(versions):
        raise ConfigError(f"there is no version {version}; choose from 1 to {len(versions)}")
    found = versions[(version or len(versions)) - 1]
    document: Json | None = found["document"]
    if document is None:
        raise ConfigError(f"version {found['version']} deleted the mapping; choose an earlier one")
    return document


def _named_files(workspace: Workspace, registry: str) -> dict[str, str]:
    registries = workspace.config.registries
    return registries[check_choice("registry", registry, registries)].mappings


def _no_mapping(registry: str, language: str) -> ConfigError:
    return ConfigError(f"{registry} has no {language} mapping")


def _json(found: MappingVersion) -> Json:
    return {
        "registry": found.registry,
        "type": found.language,
        "version": found.version,
        "at": found.at.isoformat(timespec="seconds"),
        "author": found.author,
        "file": found.file,
        "document": found.document,
    }


def _changes(before: Json | None, after: Json | None) -> Iterator[str]:
    if after is None:
        yield "deleted"
        return
    old, new = (
        {entry.title: (entry.expression, entry.is_required) for entry in Mapping.from_json(each).entries}
        for each in (before, after)
    )
    for title in {**old, **new}:
        if old.get(title) != new.get(title):
            yield f"{title} {'added' if title not in old else 'changed' if title in new else 'removed'}"
