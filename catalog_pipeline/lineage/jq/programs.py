"""Makes one jq program of a mapping's expressions, and runs it on many schemas.

An expression's result is the list of its outputs, or an object that says why there is none. For a column
expression there is a list of results, one for each field's node.
"""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any

import orjson

from catalog_pipeline.lineage.jq.errors import compile_error
from catalog_pipeline.lineage.jq.kjq import leading_path, translate
from catalog_pipeline.lineage.jq.lookups import look_up, plain_path
from catalog_pipeline.lineage.jq.prelude import PRELUDE
from catalog_pipeline.lineage.jq.sandbox import SECONDS, LimitError, Sandbox
from catalog_pipeline.lineage.mapping import Entry, Mapping
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.schemas.languages import Parsed

# jq gives null for what is absent. Where the expression is a path, the path tells which it was.
_ABSENCE = """
def is_absent(f): [try (path(f) as $path | $path != []
  and (getpath($path[:-1]) | . == null or (has($path[-1]) | not)))] == [true];
def nothing_at(f): try (if f != null then null elif is_absent(f) then [] else [null] end) catch null;
"""
# An expression that is stopped again and again gets less time, and then none, for the rest of the run.
# Overtime counts too, as the share of a stop that it took.
_PATIENT_STOPS, _BRIEF_SECONDS, _MOST_STOPS = 2, 0.1, 25

_NESTING = (dict, list)
_Place = tuple[str | int, ...]

# Numbers keep their digits.
_decode = json.JSONDecoder(parse_int=Decimal, parse_float=Decimal).decode


def program_input(parsed: Parsed) -> str:
    """Return a schema as input for jq. Nodes are given by their paths, since jq is slow to read."""
    definitions = [*parsed.nodes.values(), *(node for _, node in parsed.branches)]
    document, nodes = _as_object(parsed.document), list(map(_as_object, definitions))
    places, has_floats = _places(document)
    others = {id(node): node for node in nodes if id(node) not in places}
    places |= {identity: (2, position) for position, identity in enumerate(others)}
    whole: list[Any] = [document, [places[id(node)] for node in nodes], list(others.values())]
    if not (has_floats or _places(whole[2])[1]):  # orjson would turn NaN and infinity into null
        with suppress(TypeError):  # a number past 64 bits, text that is not valid Unicode, or deep nesting
            return orjson.dumps(whole).decode()
    return json.dumps(whole, ensure_ascii=False, separators=(",", ":")).encode(errors="replace").decode()


def _places(document: Any) -> tuple[dict[int, _Place], bool]:
    """Return the path of each object and list by its identity, and whether any of them holds a float."""
    places, has_floats = dict[int, _Place](), False
    pending: list[tuple[Any, _Place]] = [(document, (0,))]
    while pending:
        part, path = pending.pop()
        if id(part) in places:
            continue
        places[id(part)] = path
        for step, inner in part.items() if isinstance(part, dict) else enumerate(part):
            if type(inner) is str:
                continue
            if isinstance(inner, _NESTING):
                pending.append((inner, (*path, step)))
            elif isinstance(inner, float):
                has_floats = True
    return places, has_floats


def check(mapping: Mapping, sandbox: Sandbox) -> None:
    """Raise `ConfigError` for the first expression that does not compile."""
    for entry in mapping.entries:
        try:
            if not plain_path(entry):
                _compile(entry, sandbox)
        except (ConfigError, LimitError) as error:
            raise ConfigError(f"{entry.place}.expression: does not compile: {error}") from None


def _compile(entry: Entry, sandbox: Sandbox) -> None:
    def functions() -> list[str]:
        names: list[str] = json.loads(sandbox.run("builtins | tojson", [b"null"])[0])
        return names

    # Compile it alone first, so that an error speaks only of what the user wrote.
    alone = f"{PRELUDE}({translate(entry.expression)})"
    try:
        sandbox.run(alone, [])
        sandbox.run(_program((entry,)), [])
    except ConfigError as error:
        raise ConfigError(
            compile_error(str(error), entry.expression, alone, len(PRELUDE), functions)
        ) from None


class Evaluator:
    """Evaluates a mapping. `start` returns at once; `finish` gives each input's result for each entry."""

    def __init__(self, mapping: Mapping, sandbox: Sandbox) -> None:
        self.mapping = mapping
        self.overtime = 0.0  # seconds that the joint program took beyond its due; a stop counts in full
        self._sandbox = sandbox
        self._stops = dict.fromkeys(mapping.entries, 0.0)
        self._paths = {entry: keys for entry in mapping.entries if (keys := plain_path(entry))}
        self._inputs: Sequence[bytes] = ()

    def start(self, inputs: Sequence[bytes]) -> None:
        self._inputs = inputs
        if entries := self._running:
            self._sandbox.send(_program(entries), inputs, self._seconds(entries))

    def finish(self) -> list[list[Any]]:
        running = self._running
        try:
            lines = self._sandbox.receive() if running else [b"[]"] * len(self._inputs)
            results = [dict(zip(running, _read(line), strict=True)) for line in lines]
            self.overtime += self._sandbox.overtime if running else 0
        except LimitError:
            self.overtime += SECONDS
            results = [{} for _ in self._inputs]
        return [self._completed(found, text) for found, text in zip(results, self._inputs, strict=True)]

    @property
    def _running(self) -> tuple[Entry, ...]:
        entries = (entry for entry in self.mapping.entries if entry not in self._paths)
        return tuple(entry for entry in entries if self._stops[entry] < _MOST_STOPS)

    def _completed(self, found: dict[Entry, Any], text: bytes) -> list[Any]:
        """Return a result for every entry, evaluating those that the joint program did not give."""
        found |= look_up(self._paths, text) if self._paths else {}
        return [
            found[entry] if entry in found else self._alone(entry, text) for entry in self.mapping.entries
        ]

    def _alone(self, entry: Entry, text: bytes) -> Any:
        if self._stops[entry] >= _MOST_STOPS:
            return {"error": "it was not run, having taken too much time or memory on other schemas"}
        try:
            [line] = self._sandbox.run(_program((entry,)), [text], self._seconds([entry]))
            self._stops[entry] += self._sandbox.overtime / SECONDS
            return _read(line)[0]
        except LimitError as error:
            self._stops[entry] += 1
            return {"error": str(error)}

    def _seconds(self, entries: Iterable[Entry]) -> float:
        return _BRIEF_SECONDS if any(self._stops[entry] >= _PATIENT_STOPS for entry in entries) else SECONDS


def _as_object(schema: Any) -> Any:
    """Expand Avro's `"string"` and JSON Schema's `true` to objects, in which a key can be absent."""
    return schema if isinstance(schema, dict) else {} if isinstance(schema, bool) else {"type": schema}


def _read(line: bytes) -> list[Any]:
    try:
        results: list[Any] = _decode(line.decode())
    except (ValueError, RecursionError):
        raise LimitError("its result is nested too deeply") from None
    return results


@lru_cache(maxsize=256)
def _program(entries: tuple[Entry, ...]) -> str:
    """Join the entries into one jq program. Each has compiled alone, so none uses a name bound here."""
    parts = (_results(e, "$nodes") if e.is_for_columns else f"{_results(e, '$schema')}[0]" for e in entries)
    nodes = "[getpath(.[1][])]" if any(entry.is_for_columns for entry in entries) else "[]"
    return f"{PRELUDE}{_ABSENCE} .[:1] as $schema | {nodes} as $nodes | [{', '.join(parts)}] | tojson"


def _results(entry: Entry, inputs: str) -> str:
    """Return the jq code for one entry. It looks into failures and nulls only after they occur."""
    translated = translate(entry.expression)
    body, failure = f"({translated})", "{error: .}"
    # `.owner | ascii_downcase` fails where there is no owner, which is an absence like any other.
    if path := leading_path(translated):
        failure = f"({failure} as $error | $it | nothing_at({path}) // $error)"
    made = f"try [{inputs}[] | [{body}]] catch [{inputs}[] as $it | try [$it | {body}] catch {failure}]"
    if entry.is_required:
        emptied = f"if {inputs}[$at] | is_absent({body}) then .[$at] = [] else . end"
        made += f" | reduce .[[[null]]][] as $at (.; {emptied})"  # over the positions of [null]
    return f"({made})"
