import re
from collections import namedtuple

import pytest

from catalog_pipeline.masks import Masker, MaskRule
from catalog_pipeline.model.errors import ConfigError, PluginError
from catalog_pipeline.model.span_table import SpanTable
from catalog_pipeline_tests.masks.masking import KEY, mask, run

Span = namedtuple("Span", "start end classification")


def custom(name):
    return {"method": "custom", "use": f"catalog_pipeline_tests.masks.masking.{name}"}


@pytest.mark.parametrize(
    ("spec", "canonical"),
    [
        ({"method": "Redact"}, "redact"),
        ("email", "EMAIL"),
        ("generalize", "generalise"),
        ("partial", {"method": "partial", "keep": 4}),
        ({"method": "constant", "value": False}, {"method": "constant", "value": "false"}),
    ],
)
def test_a_rule_has_one_canonical_spec(spec, canonical):
    assert MaskRule.parse(spec).to_json() == canonical
    assert MaskRule.parse(canonical) == MaskRule.parse(spec)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("shuffle", "unknown mask 'shuffle'; choose from default, keep.*EMAIL"),
        ({"keep": 4}, "needs a `method`"),
        (["redact"], "name of a method"),
        ("constant", "needs the option 'value'"),
        ({"method": "constant", "value": [1]}, "must be text"),
        ({"method": "partial", "last": 4}, "no option 'last'; it takes keep"),
        ({"method": "partial", "keep": -1}, "whole number"),
        ({"method": "generalise", "keep": 1, "step": 5}, "only one of"),
        (custom("missing"), "cannot load"),
        (custom("KEY"), "not a function"),
    ],
)
def test_a_wrong_rule_is_explained(spec, message):
    with pytest.raises(ConfigError, match=message):
        MaskRule.parse(spec)


@pytest.mark.parametrize(
    ("rule", "name", "kind", "value", "expected"),
    [
        ("keep", "EMAIL", "string", "una@mail.test", "una@mail.test"),
        ("redact", "EMAIL", "string", "una@mail.test", "REDACTED"),
        ("redact", None, "date", "1988-07-04", "1970-01-01"),
        ("default", "HEALTH", "boolean", "true", "false"),
        ({"method": "constant", "value": 7}, None, "integer", "12", "7"),
        ({"method": "constant", "value": "x"}, None, "integer", "12", "0"),
        ("partial", None, "string", "4111 1111 1111 1234", "**** **** **** 1234"),
        ("partial", None, "string", "Jörg-Ünal", "****-Ünal"),
        ("partial", None, "string", "1234", "**34"),
        ("partial", None, "integer", "987654321", "111114321"),
        ("partial", None, "date", "1988-07-04", "1970-01-01"),
        ("generalise", "AGE", "integer", "37", "30"),
        ({"method": "generalise", "step": 500}, None, "float", "1720.55", "1500"),
        ("generalise", "DATE_OF_BIRTH", "timestamp", "1988-07-04T10:11:12.5Z", "1988-01-01T00:00:00Z"),
        ("generalise", "DATE_OF_BIRTH", "string", "4 July 1988", "1 January 1988"),
        ("generalise", "DATE_OF_BIRTH", "string", "last summer", "REDACTED"),
        ("generalise", "POSTAL_CODE", "string", "94107", "94100"),
        ({"method": "generalise", "keep": 2}, "POSTAL_CODE", "string", "SW1A 1AA", "SW0* 0**"),
        ("generalise", "LATITUDE", "float", "48.20817", "48.2"),
        ("generalise", "IP_ADDRESS", "string", "203.0.113.9", "203.0.0.0"),
        ("generalise", "EMAIL", "string", "una@mail.test", "someone@mail.test"),
        ("generalise", "FULL_NAME", "string", "Una Brandl", "U. B."),
    ],
)
def test_methods_that_need_no_key(rule, name, kind, value, expected):
    result = run([value], name, kind, rule)
    assert result.values.to_pylist() == [expected]
    assert result.may_keep


def test_a_classification_as_a_method_picks_its_mask():
    assert mask(["Una"], "CITY", rule="FIRST_NAME") == mask(["Una"], "FIRST_NAME")


def test_a_hash_ignores_separators_and_the_case_of_an_email():
    results = mask(["123-45-6789", "123456789", "Una@Mail.test", "una@mail.test", "1234567.89"], rule="hash")
    assert results[0] == results[1] != results[4]
    assert results[2] == results[3]
    assert all(re.fullmatch("[0-9a-f]{32}", new) for new in results)


def test_bytes_that_are_no_text_are_redacted():
    result = run(["\uf7ff\x01(\uf7ff", "una@mail.test", None], "EMAIL", "bytes")
    assert result.values.to_pylist() == ["X", *mask(["una@mail.test"], "EMAIL"), None]
    assert result.unfit == 1


def test_scrub_is_refused_without_a_detector():
    with pytest.raises(ConfigError, match="scrub"):
        mask(["text"], rule="scrub")


def test_overlapping_spans_are_masked_to_their_end():
    spans = [Span(8, 19, "PHONE"), Span(3, 14, "SSN"), Span(4, 6, "AGE")]
    masker = Masker(KEY, find_spans=lambda texts, wording: SpanTable.of([(0, spans)]))
    assert mask(["id 123-45-6789-0123!", ""], rule="scrub", masker=masker) == [
        f"id {mask(['123-45-6789-0123'])[0]}!",
        "",
    ]


def test_a_custom_mask_gets_values_and_a_key():
    first, missing = mask(["abc", None], rule=custom("reverse"))
    assert re.fullmatch("cba[0-9a-f]{4}", first)
    assert missing is None


def test_a_custom_mask_cannot_lose_or_leak_values():
    assert mask(["abc"], rule=custom("lose_values")) == ["X"]
    with pytest.raises(PluginError, match="gave 1 values for 2"):
        mask(["a", "b"], rule=custom("drop_rows"))
    with pytest.raises(PluginError, match="ValueError") as caught:
        mask(["Brandl"], rule=custom("quote_a_value"))
    assert "Brandl" not in str(caught.value)
