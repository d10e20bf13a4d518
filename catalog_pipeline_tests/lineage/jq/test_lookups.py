"""A plain path is followed without jq, and must give what jq gives."""

import json
import math
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.lineage.jq.lookups import plain_path
from catalog_pipeline.lineage.jq.programs import Evaluator, program_input
from catalog_pipeline.lineage.jq.sandbox import Sandbox
from catalog_pipeline.lineage.mapping import Mapping
from catalog_pipeline.schemas.languages import Parsed

PATHS = (".a", ".a.b", '.["x y"].a', '.a."x y"', ".x-y.a")
KEYS = st.sampled_from(["a", "b", "x y", "x-y"])
SCALARS = st.sampled_from([None, True, False, "", "é", 0, 1.50, 1e21, 12345678901234567890123])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner))


def mapping(template):
    tags = [
        {"key": f"{path} {is_required}", "expression": template.format(path), "is_required": is_required}
        for path in PATHS
        for is_required in (False, True)
    ]
    return Mapping.parse(
        json.dumps({part: {"custom_tags": tags} for part in ("mappings", "column_mappings")})
    )


@pytest.fixture(scope="module")
def sandbox():
    with closing(Sandbox()) as found:
        yield found


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(st.dictionaries(KEYS, VALUES), min_size=1, max_size=4))
def test_a_path_gives_what_it_gives_in_jq(sandbox, objects):
    text = program_input(Parsed([], objects[0], {(str(at),): node for at, node in enumerate(objects)}))
    plain, bracketed = mapping("{}"), mapping("({})")
    assert all(map(plain_path, plain.entries))
    assert not any(map(plain_path, bracketed.entries))
    results = []
    for evaluator in (Evaluator(plain, sandbox), Evaluator(bracketed, sandbox)):
        evaluator.start([text.encode()])
        results.append(evaluator.finish())
    assert results[0] == results[1]


@pytest.mark.parametrize(
    "value", ['é\0\x7f"\u2028', "\ud800", 2**70, 1e22, 1e-7, math.nan, [{"a": math.inf}]]
)
def test_unusual_values_reach_jq_as_json_spells_them(value):
    node = {"a": value}
    for document, expected in (({"b": node}, [{"b": node}, [[0, "b"]], []]), ({}, [{}, [[2, 0]], [node]])):
        spelled = json.dumps(expected, ensure_ascii=False, separators=(",", ":"))
        assert program_input(Parsed([], document, {("b",): node})) == spelled.replace("\ud800", "?")
