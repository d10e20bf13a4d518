"""A placeholder is spelled like its original, so that it loads into the same column."""

import pytest

from catalog_pipeline_tests.masks.masking import mask

NIL = "00000000-0000-0000-0000-000000000000"


@pytest.mark.parametrize(
    ("kind", "placeholders"),
    [
        ("string", {"male": "X", "female": "X", "山田太郎さん": "X", "eight ch": "REDACTED"}),
        ("string", {"550E8400-E29B-41D4-A716-446655440000": NIL, "c0ffee00" * 8: "0" * 32}),
        ("string", {r"\x0102": r"\x58", "0x" + "AB" * 9: "0x" + b"REDACTED".hex(), "VW4=": "WA=="}),
        ("string", {'{"name": "Una"}': "{}", '["Una"]': "[]"}),
        ("decimal", {"-12.50": "0"}),
        ("boolean", {"t": "f", "Y": "N", "1": "0", "Yes": "No", "TRUE": "FALSE", "false": "false"}),
        ("time", {"12:30": "00:00", "9:30 PM": "1:00 AM", "12:30:11.5-02:00": "00:00:00.0+00:00"}),
        ("date", {"7/4/88": "1/1/70", "04-Jul-88": "01-Jan-70", "May 4, 1988": "Jan 1, 1970"}),
        ("date", {"1988-07-04Z": "1970-01-01", "infinity": "infinity", "soon": "X"}),
        ("timestamp", {"1988-07-04 10:11:12.5-05": "1970-01-01 00:00:00.0+00"}),
        ("timestamp", {"04/Jul/1988:10:11:12 +0200": "01/Jan/1970:00:00:00 +0000"}),
    ],
)
def test_a_placeholder_has_the_spelling_of_its_original(kind, placeholders):
    assert mask(placeholders, kind=kind, rule="redact") == list(placeholders.values())
