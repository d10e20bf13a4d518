"""A wrong expression is told where its mistake is and what to do, in place of jq's own words."""

import json
import re

import pytest

from catalog_pipeline.lineage.jq.programs import check
from catalog_pipeline.lineage.mapping import Mapping
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline_tests.lineage.jq.test_kjq import sandbox  # noqa: F401
from catalog_pipeline_tests.lineage.registry import mapping, record
from catalog_pipeline_tests.support import run_command, write

MISTAKES = {
    ".a |": "it ends too early; finish",
    ".a as $x | $x |": "it ends too early; finish",
    "(.a |) | .b": "')' at character 6 is not expected; write the value that is missing",
    ".a\n| .b c": "'c' at line 2, character 6 is not expected; join steps",
    ".x-team | nil nil": "'nil' at character 11 is not expected",
    "'gold'": "at character 1 is not expected; write a text in straight double quotes",
    ".a && .b": "at character 4 is not expected; write 'and'",
    '"é" | .a and .b | lenght': "lenght at character 19 is not a function; write length",
    "owner": "owner at character 1 is not a function; write .owner for a key",
    ".a | split": "the function split at character 6 takes 1 or 2 arguments",
    ".a + $tier": "the variable $tier at character 6 is not defined; bind it first",
    '"a\\q"': "the backslash at character 3 begins no escape",
    ".a | if .b then 1": "what opens at character 6 is not closed; add 'end'",
    "(.a]": "']' at character 4 is not expected; write ')' first",
}
FAILURES = {
    ".name.first": 'it looks for the key "first" in a text, which has no keys; correct the path',
    ".fields.name": 'it looks for the key "name" in a list; write [] before that key',
    ".notes[0]": "it takes an item of a list, but finds an object",
    ".name[]": "it needs a list, but finds a text",
    ".name | sort": "it needs a list, but finds a text",
    ".name + 1": "a text and a number cannot be added; convert one of them",
    ".name | to-long": 'it needs a number, but finds "Event"; correct the value',
    ".fields | ascii_downcase": "a function for texts is given something else; write",
    '.name | test("(")': "its regular expression is not valid",
    ".name | from-date": "a date is not in the form that it expects",
    ".name | fromjson": "fromjson is given a text that is not JSON",
    'error("ask {team}")': "ask {team}",
}


@pytest.mark.parametrize(("expression", "told"), MISTAKES.items())
def test_a_mistake_is_placed_in_what_was_typed(expression, told, sandbox):  # noqa: F811
    with pytest.raises(ConfigError, match=re.escape(told)):
        check(Mapping.from_json(mapping(tags=expression)), sandbox)


def test_a_failure_on_a_schema_says_what_it_met(tmp_path, capsys):
    document = mapping({expression: expression for expression in FAILURES})
    files = {"mapping.json": json.dumps(document), "event.avsc": json.dumps(record("id"))}
    write(tmp_path, files)
    issues = run_command(capsys, "mappings", "test", *(tmp_path / name for name in files)).json["issues"]
    for issue, (expression, told) in zip(issues, FAILURES.items(), strict=True):
        assert issue["message"].startswith(f"{expression} failed: {told}")
