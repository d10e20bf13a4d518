"""The plugin contract, and the order in which plugins run."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import PluginError, safe_message
from catalog_pipeline.model.snapshots import Snapshot

GROUP = "catalog_pipeline.plugins"


class Plugin(Protocol):
    """Adds to a dataset's properties from its snapshot.

    It may also have `conclude(datasets, memories)`, which gets what `run` returned for each dataset, by key,
    even from another process or an earlier crawl, or `finish(datasets)`, which needs one object to have seen
    them all. Both are called after the last dataset.
    """

    def run(self, dataset: Dataset, snapshot: Snapshot) -> Any: ...


@dataclass(frozen=True, eq=False)
class Step:
    """A configured plugin."""

    name: str
    plugin: Plugin

    @property
    def must_see_all(self) -> bool:
        return hasattr(self.plugin, "finish")

    def run(self, dataset: Dataset, snapshot: Snapshot, show: Callable[[str], str] = str) -> Any:
        """Run the plugin on a dataset, and return what its `conclude` is to be given.

        `show` gives the dataset's id as an error may name it.
        """
        with self._failing(lambda: f" on {show(dataset.id)}"):
            memory = self.plugin.run(dataset, snapshot)
        return memory if hasattr(self.plugin, "conclude") else None

    def finish(self, datasets: Sequence[Dataset], memories: Mapping[str, Any]) -> None:
        with self._failing(lambda: ""):
            if conclude := getattr(self.plugin, "conclude", None):
                conclude(datasets, memories)
            if finish := getattr(self.plugin, "finish", None):
                finish(datasets)

    @contextmanager
    def _failing(self, place: Callable[[], str]) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # noqa: BLE001 - a user's plugin may raise anything
            raise PluginError(f"plugin {self.name} failed{place()}: {safe_message(error)}") from None


def common_order(orders: Iterable[Sequence[str]]) -> list[str]:
    """Merge several orders of plugins into one that keeps each of them, so that each plugin can be one op."""
    merged: list[str] = []
    for order in orders:
        merged += order[len(positions(order, merged)) :]
    return merged


def positions(order: Sequence[str], merged: Sequence[str]) -> list[int]:
    """Return where the plugins of `order` stand in `merged`, for as many as it holds in that order."""
    found: list[int] = []
    for position, name in enumerate(merged):
        if len(found) < len(order) and order[len(found)] == name:
            found.append(position)
    return found
