"""The copies that hold in the clear what must now be masked, as after a change to `catalog.yaml`."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.masking.inventory import group_by_dataset, inventory, stored_copies
from catalog_pipeline.model.errors import CatalogError
from catalog_pipeline.views.page_models import Failure
from catalog_pipeline.workspace.workspace import Workspace


def exposed_copies(workspace: Workspace, platforms: Collection[str]) -> list[Failure]:
    """Return a failure for each dataset and target that has any. This asks the targets, which may be slow."""
    found = list[Failure]()
    for source in (Platform(workspace, name) for name in workspace.config.sources if name in platforms):
        for target in source.copy_targets:
            with suppress(CatalogError):  # the overview names a target that cannot be read
                found += _failures(source, target)
    return found


def _failures(source: Platform, target: str) -> Iterator[Failure]:
    """Read the fields of only those datasets whose version, decisions or copies have changed."""
    workspace, copies = source.workspace, group_by_dataset(stored_copies(source, target))
    judged = _judged(workspace.state, repr(workspace.config), target)
    with workspace.store.reading() as catalog:
        outlines, decisions = catalog.datasets_at(sorted(copies), with_fields=False), catalog.decisions()
        states = {
            key: (each.version, decisions.get(key), copies[key].stored) for key, each in outlines.items()
        }
        changed = catalog.datasets_at(
            [key for key in states if key not in judged or judged[key][0] != states[key]]
        )
    if changed:
        for key, each in inventory(source, target, list(changed.values())).items():
            judged[key] = states[key], len(each.exposed)
    for key, dataset in outlines.items():
        if count := judged[key][1]:
            message = f"what must now be masked is in the clear in {count:,} file(s); run masking again"
            yield Failure(
                kind="exposed", source=source.name, dataset=dataset.id, place=target, message=message
            )


@lru_cache(maxsize=16)
def _judged(state: Path, config: str, target: str) -> dict[str, tuple[object, int]]:
    """Return the cache for one target: by dataset, what was judged and how many copies were exposed."""
    return {}
