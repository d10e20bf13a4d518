"""The plugin contract, and the order in which plugins run."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import PluginError, safe_message
from catalog_pipeline.model.snapshots import Snapshot

GROUP = "catalog_pipeline.plugins"


class Plugin(Protocol):
    """One object serves one crawl. It may also have `finish(datasets)`, called after the last dataset."""

    def run(self, dataset: Dataset, snapshot: Snapshot) -> None: ...


@dataclass(frozen=True, eq=False)
class Step:
    """A configured plugin."""

    name: str
    plugin: Plugin

    def run(self, dataset: Dataset, snapshot: Snapshot) -> None:
        with self._failing(f" on {dataset.id}"):
            self.plugin.run(dataset, snapshot)

    def finish(self, datasets: Sequence[Dataset]) -> None:
        if finish := getattr(self.plugin, "finish", None):
            with self._failing(""):
                finish(datasets)

    @contextmanager
    def _failing(self, place: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # noqa: BLE001 - a user's plugin may raise anything
            raise PluginError(f"plugin {self.name} failed{place}: {safe_message(error)}") from None


def common_order(orders: Iterable[Sequence[str]]) -> list[str]:
    """One sequence of plugins that holds each of these in its own order, so that each can be one op."""
    merged: list[str] = []
    for order in orders:
        merged += order[len(positions(order, merged)) :]
    return merged


def positions(order: Sequence[str], merged: Sequence[str]) -> list[int]:
    """Where the plugins of `order` fall in `merged`, for as many as it holds in that order."""
    found: list[int] = []
    for position, name in enumerate(merged):
        if len(found) < len(order) and order[len(found)] == name:
            found.append(position)
    return found
