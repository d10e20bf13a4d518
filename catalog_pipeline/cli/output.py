"""Results go to standard output; progress and warnings to standard error."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TextIO

from catalog_pipeline.model.progress import Progress

_MOST_WARNINGS = 30
# Wide enough that a pipe gets each row on one line.
_PIPE_WIDTH = 240


def say(line: str = "", style: str = "") -> None:
    _print_line(line, style, sys.stdout)


def warn(line: str, style: str = "yellow") -> None:
    _print_line(line, style, sys.stderr)


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=1, default=str))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]], title: str = "") -> None:
    listed = list(rows)
    are_numbers = [any(type(row[at]) in (int, float) for row in listed) for at in range(len(headings))]
    lines = [[_escaped(_cell(value)) for value in row] for row in (headings, *listed)]
    if title:
        say(title, "bold")
    if _takes_styles(sys.stdout) or not (table := _plain_table(lines, are_numbers)):
        from catalog_pipeline.cli.terminal import drawn_table

        table = drawn_table(lines, are_numbers, _PIPE_WIDTH)
    print(table)


def print_notes(problems: Sequence[dict[str, Any]], warnings: Sequence[dict[str, Any]]) -> None:
    lines = list(dict.fromkeys(f"warning: {note['file']}: {note['message']}" for note in warnings))
    for line in lines[:_MOST_WARNINGS]:
        warn(line)
    if len(lines) > _MOST_WARNINGS:
        warn(f"warning: and {len(lines) - _MOST_WARNINGS:,} more; --json gives all")
    for note in problems:
        source = f" (in {note['source']})" if "source" in note else ""
        warn(f"problem: {note['file']}: {note['message']}{source}", "red")


class _Notices(Progress):
    def tell(self, message: str) -> None:
        warn(message)


def progress_bar() -> AbstractContextManager[Progress]:
    if not sys.stderr.isatty():
        return nullcontext(_Notices())
    from catalog_pipeline.cli.progress_bar import drawn_bar

    return drawn_bar(_escaped)


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"
    return "" if value is None else str(value)


def _escaped(line: str) -> str:
    """Escape terminal control codes, since names come from partners' files."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], line)


def _takes_styles(stream: TextIO) -> bool:
    return stream.isatty() or "FORCE_COLOR" in os.environ


def _print_line(line: str, style: str, stream: TextIO) -> None:
    if _takes_styles(stream):
        from catalog_pipeline.cli.terminal import print_styled

        print_styled(_escaped(line), style, stderr=stream is sys.stderr)
    else:
        print(_escaped(line), file=stream, flush=True)


def _plain_table(lines: Sequence[Sequence[str]], are_numbers: Sequence[bool]) -> str | None:
    """Return the table if each row fits one line, and each character takes one place in it."""
    widths = [max(1, *map(len, column)) for column in zip(*lines, strict=True)]
    pads = [str.rjust if is_number else str.ljust for is_number in are_numbers]
    heading, *rows = (
        "  ".join(pad(cell, width) for pad, cell, width in zip(pads, cells, widths, strict=True))
        for cells in lines
    )
    is_simple = all(line.isascii() and line.isprintable() for line in (heading, *rows))
    if not is_simple or len(heading) > _PIPE_WIDTH or (sys.stdout.encoding or "utf-8").lower() != "utf-8":
        return None
    return "".join(f"{line.rstrip()}\n" for line in (heading, "─" * len(heading), *rows))
