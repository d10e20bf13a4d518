"""Styled lines and folded tables, drawn by rich. Plain output does without it, as it is slow to load."""

import re
import sys
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def print_styled(line: str, style: str, stderr: bool) -> None:
    Console(stderr=stderr).print(Text(line, style), soft_wrap=True)


def drawn_table(lines: Sequence[Sequence[str]], are_numbers: Sequence[bool], pipe_width: int) -> str:
    """Return a table whose first line holds the headings, with its cells folded to fit."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading, is_number in zip(lines[0], are_numbers, strict=True):
        table.add_column(Text(heading), justify="right" if is_number else "left", overflow="fold")
    for cells in lines[1:]:
        table.add_row(*map(Text, cells))
    console = Console(width=None if sys.stdout.isatty() else pipe_width, emoji=False)
    with console.capture() as drawn:
        console.print(table)
    return re.sub(r" +$", "", drawn.get(), flags=re.MULTILINE)
