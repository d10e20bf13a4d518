"""Takes a source's hidden words out of every name that the catalog holds, and keeps what protects fields."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any
from urllib.parse import unquote

from catalog_pipeline.catalog.pending_withdrawals import schedule_withdrawal
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import Decision, protects
from catalog_pipeline.model.fields import PERSON, Field
from catalog_pipeline.store.catalog import Changes
from catalog_pipeline.store.dataset_rows import Saving
from catalog_pipeline.store.renames import delete_dataset, move_dataset, rewrite_platform
from catalog_pipeline.store.rewrites import rewrite_events
from catalog_pipeline.workspace.source import ConfiguredSource

_VERDICTS = ("classification", "pii", "mask", "approved")


def purge_hidden_words(platform: ConfiguredSource, catalog: Changes) -> None:
    """Remember the hidden words, and rename and rewrite what holds them. Datasets of one name become one.

    No version is made, since the history must not show what was removed.
    """
    platform.remember_hidden(catalog)
    stored, names = catalog.datasets(platform.name, with_removed=True), platform.names
    groups, renamed, spellings = defaultdict(list), {}, dict[str, str]()
    for old in sorted(stored.values(), key=lambda each: bool(each.get("removed"))):
        new = platform.renamed(old)
        groups[new.key].append(old)
        renamed[old.key] = new
        spellings |= {old.id: new.id, old.schema: new.schema, old.name: new.name}
        spellings |= dict(zip(old.files, new.files, strict=True))
    decisions = catalog.decisions()
    for key, group in groups.items():
        first = next((each for each in group if each.key == key), group[0])
        if first.key != key:
            move_dataset(catalog.connection, first.key, key)
        if len(group) > 1:
            _unite_decisions(catalog, key, first, group, decisions)
            _unite(catalog, renamed[first.key].editable(), [each for each in group if each is not first])

    change = partial(_rewritten, cache(lambda text: spellings.get(text) or names.show_text(text)))
    rewrite_platform(catalog.connection, platform.name, change)
    # The name of a table or a topic has no format, and is not escaped.
    own = tuple(
        name for each in stored.values() for name in (f"{each.name}.{each.format}", unquote(each.name))
    )
    rewrite_events(catalog.connection, lambda event: change(event) if _names_any(event, own) else event)
    if stored:  # copies may lie in the targets under the old names
        schedule_withdrawal(platform, catalog)


def _unite_decisions(
    catalog: Changes,
    key: str,
    first: Dataset,
    group: Sequence[Dataset],
    decisions: Mapping[str, list[Decision]],
) -> None:
    """Add to the decisions of `first`, which now has this key, those that protect a field of the others."""
    protecting = [
        each for old in group for each in decisions.get(old.key, ()) if protects(each.name, each.value)
    ]
    protected = {each.path for each in protecting}
    for each in decisions.get(first.key, ()):
        # What exempted a field of one person's file says nothing of the others' files.
        if each.name in _VERDICTS and each not in protecting and (first.key != key or each.path in protected):
            catalog.undecide(key, each.path, each.name)
    for each in sorted(protecting, key=lambda each: each.at):
        catalog.decide(key, each.path, each.name, each.value, each.author)


def _unite(catalog: Changes, united: Dataset, others: Sequence[Dataset]) -> None:
    """Delete the other datasets, and give their files and their stricter verdicts to the one that stays."""
    for old in others:
        delete_dataset(catalog.connection, old.key)
        if not old.get("removed"):
            united.files = sorted([*united.files, *old.files])
            united.properties = {
                name: found for name, found in united.properties.items() if name != "removed"
            }
            for node in old.leaves:
                if _protection(node) > _protection(united.fields.get(node.path)):
                    united.put(node)
    catalog.save_all([Saving(united, is_stored=True, is_new_version=False)])


def _protection(node: Field | None) -> tuple[bool, ...]:
    return (node.pii, bool(node.get("strays") or node.get("known_values"))) if node else ()


def _names_any(part: Any, names: tuple[str, ...]) -> bool:
    """Return whether a part of an OpenLineage event names one of these datasets."""
    if isinstance(part, dict):
        is_named = isinstance(part.get("name"), str) and "namespace" in part and part["name"].endswith(names)
        return is_named or _names_any(list(part.values()), names)
    return isinstance(part, list) and any(_names_any(each, names) for each in part)


def _rewritten(change: Callable[[str], str], value: Any) -> Any:
    """Change the texts of a document. Who decided something stays, as an author is no data of the source."""
    if isinstance(value, dict):
        kept = ("metrics", "evidence") if value.get("origin") == PERSON else ("metrics",)
        return {change(key): each if key in kept else _rewritten(change, each) for key, each in value.items()}
    if isinstance(value, list):
        return [_rewritten(change, each) for each in value]
    return change(value) if isinstance(value, str) else value
