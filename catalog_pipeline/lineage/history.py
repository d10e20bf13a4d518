"""Says in words how one version of a dataset differs from another."""

from collections.abc import Iterator
from typing import Any

from catalog_pipeline.model.changes import Change, changes
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.subjects import SubjectDataset

# A version's reason tells of these.
_BOOKKEEPING = ("lineage_version", "schema_version", "schema_id", "mapping_version", "registry_type")
_LISTS = {
    "tags": "tag {item} {how}",
    "owners": "owner {how}: {item}",
    "resources": "resource {how}: {item}",
}


def phrases(old: Dataset, new: Dataset) -> list[str]:
    if not isinstance(new, SubjectDataset):
        return [str(change) for change in changes(old, new)]
    retyped = [f"schema type {old.format} -> {new.format}"] if old.format != new.format else []
    return retyped + [phrase for change in changes(old, new) for phrase in _phrases(change)]


def _phrases(change: Change) -> Iterator[str]:
    what, before, after = change.what, change.before, change.after
    if what == ("tags" if change.field else "custom_tags"):
        yield from _tag_phrases(f"{change.field}: " if change.field else "", before or {}, after or {})
    elif change.field:
        yield str(change)
    elif what in _LISTS:
        yield from (_LISTS[what].format(item=item, how=how) for item, how in _moves(before, after))
    elif what == "issues":
        for issue, how in _moves(before, after):
            place = f"{issue['field']}: " if issue["field"] else ""
            yield f"{place}issue {'raised' if how == 'added' else 'cleared'}: {issue['message']}"
    elif what == "documentation":
        yield f"documentation {'changed' if before and after else 'added' if after else 'removed'}"
    elif what == "removed":
        yield "subject deleted" if after else "subject restored"
    elif what not in _BOOKKEEPING:
        yield str(change)


def _tag_phrases(place: str, before: dict[str, str], after: dict[str, str]) -> Iterator[str]:
    for key in {**before, **after}:
        if key not in after:
            yield f"{place}tag {key} removed"
        elif key not in before:
            yield f"{place}tag {key} added: {after[key]}"
        elif before[key] != after[key]:
            yield f"{place}tag {key} changed: {before[key]} -> {after[key]}"


def _moves(before: list[Any] | None, after: list[Any] | None) -> list[tuple[Any, str]]:
    old, new = ({repr(item): item for item in items or ()} for items in (before, after))
    added = [(item, "added") for key, item in new.items() if key not in old]
    return added + [(item, "removed") for key, item in old.items() if key not in new]
