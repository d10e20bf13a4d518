"""Measures the events of a file, for `stats`."""

import json
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from catalog_pipeline.events.conversion import Transforms, build_pipeline, counted, counts
from catalog_pipeline.events.dead_letters import DeadLetters
from catalog_pipeline.events.inputs import describe
from catalog_pipeline.events.statistics import Measuring, Report
from catalog_pipeline.events.surroundings import Surroundings
from catalog_pipeline.events.targets import check_outputs
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.serial import Json
from catalog_pipeline.sources.files.atomic_files import published
from catalog_pipeline.sources.files.paths import AnyPath

MAX_HELD_FIELDS = 200_000  # in all the reports that are returned


def statistics(
    input: str | Path,
    *,
    schema: str | Path | None = None,
    topic: str | None = None,
    where: str | None = None,
    transform: Transforms = None,
    format: str | None = None,
    message: str | None = None,
    read: Mapping[str, Any] | None = None,
    fields: Sequence[str] = (),
    every: int | str | None = None,
    window: int | str | None = None,
    time: str | None = None,
    out: str | Path | None = None,
    dead_letters: str | Path | None = None,
    config: str | Path | None = None,
    progress: Progress | None = None,
) -> Json:
    """Measure a file's events. Return what `catalog-pipeline stats --json` prints.

    With `out`, the reports are written there as JSON Lines, and not returned.
    """
    surroundings, held = Surroundings(config), list[Report]()
    described = describe(surroundings, schema, topic, format, message, read)
    described.refuse_structure(None, bool(transform))
    source = described.open(surroundings.place(input), surroundings)
    pipeline = build_pipeline(described, source.type, surroundings, where, transform)
    letters = DeadLetters(surroundings.place(dead_letters) if dead_letters else None)
    file = surroundings.place(out) if out else None
    check_outputs([file, letters.path], surroundings.files)
    with letters.collecting(), reports_to(file, held) as emit:
        measured = pipeline.measure(Measuring(fields, every, window, time), emit)
        deque(pipeline(counted(source.read(letters), progress), letters), maxlen=0)
    return {
        "input": source.summary(),
        **counts(pipeline, letters, measured.measured),
        "reports": held,
        "warnings": [*source.codec.warnings, *measured.warnings],
    }


@contextmanager
def reports_to(
    file: AnyPath | None, held: list[Report], append: bool = False
) -> Iterator[Callable[[Report], None]]:
    def hold(report: Report) -> None:
        if len(held) * len(report["fields"]) > MAX_HELD_FIELDS:
            raise ConfigError("there are too many reports to hold: give --out, or a longer step")
        held.append(report)

    if file is None:
        yield hold
        return
    with published(file, append=append) as temporary, temporary.open("a", encoding="ascii") as stream:
        yield lambda report: print(json.dumps(report), file=stream)
