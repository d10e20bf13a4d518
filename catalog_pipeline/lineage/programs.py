"""Makes one jq program of a mapping's expressions, and runs it on many schemas.

An expression's result is the list of its outputs, or an object that says why there is none. For a column
expression there is a list of results, one for each field's node.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from catalog_pipeline.lineage.kjq import PRELUDE, leading_path, translate
from catalog_pipeline.lineage.mapping import Entry, Mapping
from catalog_pipeline.lineage.sandbox import SECONDS, LimitError, Sandbox
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.schemas.parsing import Parsed

# jq gives null for what is absent. Where the expression is a path, the path tells which it was.
_ABSENCE = """
def is_absent(f): try (path(f) as $path | $path != []
  and (getpath($path[:-1]) | . == null or (has($path[-1]) | not))) catch false;
def nothing_at(f): try (if f != null then null elif is_absent(f) then [] else [null] end) catch null;
"""
_NODES = "[.[1][] as $node | if $node[0] then $schema | getpath($node[0]) else $node[1] end] as $nodes |"
# An expression that is stopped again and again gets less time, and then none, for the rest of the run.
_PATIENT_STOPS, _BRIEF_SECONDS, _MOST_STOPS = 2, 0.1, 25

# Numbers keep their digits.
_read = json.JSONDecoder(parse_int=Decimal, parse_float=Decimal).decode


def program_input(parsed: Parsed) -> Any:
    """jq spends most of its time reading, so a node that lies in the document is given by its path."""
    places: dict[int, list[str | int]] = {}
    pending: list[tuple[Any, list[str | int]]] = [(parsed.document, [])]
    while pending:
        part, path = pending.pop()
        if isinstance(part, dict | list) and id(part) not in places:
            places[id(part)] = path
            steps = part.items() if isinstance(part, dict) else enumerate(part)
            pending += [(inner, [*path, step]) for step, inner in steps if isinstance(inner, dict | list)]
    nodes = [[places[id(node)]] if id(node) in places else [None, node] for node in parsed.nodes.values()]
    return [parsed.document, nodes]


def check(mapping: Mapping, sandbox: Sandbox) -> None:
    """Raises `ConfigError` for the first expression that does not compile."""
    for entry in mapping.entries:
        try:
            # Alone first, for a complaint that speaks only of what the user wrote.
            sandbox.run(f"{PRELUDE} ({translate(entry.expression)})", [])
            sandbox.run(_program((entry,)), [])
        except (ConfigError, LimitError) as error:
            cause = re.split(r" at <top-level>|\n", str(error))[0].removeprefix("jq: error: ")
            raise ConfigError(f"{entry.place}.expression: does not compile: {cause}") from None


class Evaluator:
    """For one run. `start` returns at once; `finish` gives, for each input, a result for each entry."""

    def __init__(self, mapping: Mapping, sandbox: Sandbox) -> None:
        self.mapping = mapping
        self._sandbox = sandbox
        self._stops: Counter[Entry] = Counter()
        self._inputs: Sequence[bytes] = ()

    def start(self, inputs: Sequence[bytes]) -> None:
        self._inputs = inputs
        if entries := self._running:
            self._sandbox.send(_program(entries), inputs, self._seconds(entries))

    def finish(self) -> list[list[Any]]:
        running = self._running
        try:
            lines = self._sandbox.receive() if running else [b"[]"] * len(self._inputs)
        except LimitError:
            return [[self._alone(entry, text) for entry in self.mapping.entries] for text in self._inputs]
        results = [_read(line.decode()) for line in lines]
        for position, entry in enumerate(self.mapping.entries):
            for found in results if entry not in running else ():
                found.insert(position, self._alone(entry, b""))
        return results

    @property
    def _running(self) -> tuple[Entry, ...]:
        return tuple(entry for entry in self.mapping.entries if self._stops[entry] < _MOST_STOPS)

    def _alone(self, entry: Entry, text: bytes) -> Any:
        if self._stops[entry] >= _MOST_STOPS:
            return {"error": f"it was not run, having been stopped on {_MOST_STOPS} other schemas"}
        try:
            [line] = self._sandbox.run(_program((entry,)), [text], self._seconds([entry]))
        except LimitError as error:
            self._stops[entry] += 1
            return {"error": str(error)}
        return _read(line.decode())[0]

    def _seconds(self, entries: Iterable[Entry]) -> float:
        return _BRIEF_SECONDS if any(self._stops[entry] >= _PATIENT_STOPS for entry in entries) else SECONDS


@lru_cache(maxsize=256)
def _program(entries: tuple[Entry, ...]) -> str:
    """`check` has compiled each expression alone, so none uses a name that is bound here."""
    parts = (
        f"[$nodes[] | {_guarded(entry)}]" if entry.is_for_columns else f"($schema | {_guarded(entry)})"
        for entry in entries
    )
    nodes = _NODES if any(entry.is_for_columns for entry in entries) else ""
    return f"{PRELUDE}{_ABSENCE} .[0] as $schema | {nodes} [{', '.join(parts)}] | tojson"


def _guarded(entry: Entry) -> str:
    body = f"({translate(entry.expression)})"
    outputs, failure = f"[{body}]", "{error: .}"
    if entry.is_required:
        outputs += f" | if .[0] == null and length == 1 and ($it | is_absent({body})) then [] else . end"
    # `.owner | ascii_downcase` fails where there is no owner, which is an absence like any other.
    if path := leading_path(entry.expression):
        failure = f"({{error: .}} as $error | $it | nothing_at({path}) // $error)"
    return f"(. as $it | try ({outputs}) catch {failure})"
