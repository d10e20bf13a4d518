"""The progress bar. It is redrawn as work advances, since a thread would rule out helper processes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from catalog_pipeline.model.progress import Progress

_REDRAW_SECONDS = 0.1


@contextmanager
def drawn_bar(escaped: Callable[[str], str]) -> Iterator[Progress]:
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TextColumn("{task.fields[records]:,} records"),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        yield _Bar(bar, escaped)


class _Bar(Progress):
    def __init__(self, bar: bars.Progress, escaped: Callable[[str], str]) -> None:
        self._bar, self._escaped = bar, escaped
        self._task = bar.add_task("Starting", total=None, records=0)
        self._records, self._drawn_at = 0, 0.0

    def start(self, task: str, steps: int) -> None:
        self._records = 0
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task(task, total=steps if steps > 1 else None, records=0)

    def tell(self, message: str) -> None:
        self._bar.console.print(Text(self._escaped(message), "yellow"), soft_wrap=True)

    def advance(self, steps: int = 0, records: int = 0) -> None:
        self._records += records
        self._bar.update(self._task, advance=steps, records=self._records)
        if (now := time.monotonic()) - self._drawn_at >= _REDRAW_SECONDS:
            self._drawn_at = now
            self._bar.refresh()
