"""Compares the copy of an export with what was planted in it, value by value.

removed     the share of personal values that cannot be read or decoded from their place in the copy
words_kept  the share of harmless words beside a personal value in a short text that are still there
untouched   the share of harmless cells that are exactly as they were
in_catalog  the number of personal values of eight or more characters that `scan --json` shows

A file that has no copy leaks nothing and keeps nothing.
"""

import base64
import gzip
import json
import re
import zlib
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from catalog_pipeline_tests.benchmarks.exports.cells import bare, cell, folded

MEASURES = ("removed", "words_kept", "untouched")
_SHORTEST_IN_CATALOG = 8
_DEEPEST_ENCODING = 3
_ENCODED_RUNS = (
    (re.compile(r"[0-9a-fA-F]{16,}"), bytes.fromhex),
    (re.compile(r"[A-Za-z0-9+/]{12,}"), lambda run: base64.b64decode(run + "==")),
    (re.compile(r"[A-Za-z0-9_-]{12,}"), lambda run: base64.urlsafe_b64decode(run + "==")),
)


@dataclass
class Scores:
    """Counts of checks and of failed ones, by measure, file and column."""

    checks: Counter = field(default_factory=Counter)
    faults: Counter = field(default_factory=Counter)
    missing: list[str] = field(default_factory=list)

    def total(self, measure):
        return sum(count for key, count in self.checks.items() if key[0] == measure)

    def share(self, measure):
        failed = sum(count for key, count in self.faults.items() if key[0] == measure)
        return 1 - failed / self.total(measure)

    def add(self, file, column, planted, copied):
        readable = " ".join(map(folded, _readings(copied))) if planted.secrets else ""
        passes = (
            [folded(secret) not in readable for secret in planted.secrets],
            [word in _text(copied) for word in planted.words],
            [copied == planted.value] if planted.is_harmless else [],
        )
        for measure, passed in zip(MEASURES, passes, strict=True):
            self.checks[measure, file, column] += len(passed)
            self.faults[measure, file, column] += passed.count(False)


def score_copy(export, folder):
    """Score the copies in a folder, with their names and their headers."""
    scores = Scores()
    for table in export.tables:
        file, path = bare(table.name), _find_copy(table, export, folder)
        rows = table.read(path) if path else []
        if not path:
            scores.missing.append(file)
        scores.add(file, "(file name)", cell(table.name), path and path.relative_to(folder).as_posix())
        headers = [header for header, _ in rows[0]] if rows else []
        for place, header in enumerate(table.rows[0]):
            scores.add(file, "(headers)", cell(header), headers[place] if place < len(headers) else None)
        for number in range(table.first_scored, len(table.rows)):
            planted, copied = table.rows[number], rows[number] if number < len(rows) else []
            for (header, value), found in zip(planted.items(), _aligned(planted, copied), strict=True):
                scores.add(file, bare(header), cell(value), found)
    return scores


def in_catalog(export, catalog):
    """Return the personal values that the parsed output of `scan --json` shows."""
    cells = list(_cells(export))
    # A surname that is also a town in a harmless cell has a right to be there.
    harmless = " ".join({folded(_text(each.value)) for each in cells if each.is_harmless})
    shown = " ".join({folded(text) for text in _leaves(catalog)})
    secrets = {folded(secret) for each in cells for secret in each.secrets}
    long = (secret for secret in secrets if len(secret) >= _SHORTEST_IN_CATALOG)
    return sorted(secret for secret in long if secret in shown and secret not in harmless)


def _find_copy(table, export, folder):
    """Return the file of the table's name, or else one of another name that has its format and length."""
    own = folder / bare(table.name)
    if own.exists():
        return own
    others = set(folder.rglob(f"*{own.suffix}")) - {folder / bare(each.name) for each in export.tables}
    for path in sorted(others):
        with suppress(ValueError):
            if len(table.read(path)) == len(table.rows):
                return path
    return None


def _aligned(planted, copied):
    """Return a copied row's values in the planted order: by position if all are there, or else by header."""
    by_header = dict(copied)
    if len(copied) == len(planted) and by_header.keys() != planted.keys():
        return [value for _, value in copied]
    return [by_header.get(bare(header)) for header in planted]


def _readings(value, depth=0):
    """Yield a value's text, and whatever can be decoded from it."""
    if isinstance(value, bytes):
        with suppress(OSError, EOFError, zlib.error):
            value = gzip.decompress(value)
        yield value.hex()
        yield value.decode("utf-16-le", "ignore")
        value = value.decode("utf-8", "ignore")
    text = _text(value)
    yield text
    with suppress(ValueError):
        yield _text(json.loads(text))
    if depth < _DEEPEST_ENCODING:
        for pattern, decode in _ENCODED_RUNS:
            for run in pattern.findall(text):
                with suppress(ValueError):
                    yield from _readings(decode(run), depth + 1)


def _text(value):
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)


def _cells(export):
    yield from map(cell, export.documents)
    for table in export.tables:
        yield from map(cell, (table.name, *table.rows[0]))
        yield from (cell(value) for row in table.rows for value in row.values())


def _leaves(tree):
    if isinstance(tree, dict | list):
        for branch in [*tree, *tree.values()] if isinstance(tree, dict) else tree:
            yield from _leaves(branch)
    else:
        yield str(tree)
