import pyarrow as pa
import pytest

from catalog_pipeline.model.spellings import to_numbers
from catalog_pipeline.schemas.inference.estimates import Estimate, estimate_type

COMMA = {"decimal_comma": True}


def column(values):
    return pa.array(values, pa.string())


@pytest.mark.parametrize(
    ("values", "kind", "spelling"),
    [
        ([], None, {}),
        ([None, " ", "N/A"], None, {}),
        (["1", " -2 ", "+3", "0", "NA", "null", "\\N", "", None], "integer", {}),
        (["9007199254740993", "12345678901234567890"], "integer", {}),
        (["1,234,567", "12"], "integer", {}),
        (["1.234.567", "12"], "integer", COMMA),
        (["3.10", "4", ".5", "0.25"], "decimal", {}),
        (["1,234.50", "12,34,567.00", "1'234.50"], "decimal", {}),
        (["3,10", "1.234,5", "1 234,50", "1.234"], "decimal", COMMA),
        (["0,125"], "decimal", COMMA),
        (["1.5e-3", "2"], "float", {}),
        (["00417", *map(str, range(100))], "string", {}),
        (["+4412345678"], "string", {}),
        (["612 345 678", "699 111 222"], "string", {}),
        (["192.168.100.200"], "string", {}),
        (["1.2.10", "1.3.11"], "string", {}),
        (["123-45-6789"], "string", {}),
        (["1", "2", "three"], "string", {}),
        ([*map(str, range(98)), "unknown", "12x"], "integer", {}),
        (["TRUE", "false", " True", "NULL"], "boolean", {}),
        (["Y", "n"], "boolean", {}),
        (["F"], "string", {}),
        (["2024-02-29", "2023-01-01 "], "date", {}),
        (["2024-02-29"] * 99 + ["0000-00-00"], "date", {}),
        (["2023-02-29"], "string", {}),
        (["04/07/1988", "23/07/1988"], "date", {"day_first": True}),
        (["04/07/1988", "07/23/1988"], "date", {"day_first": False}),
        (["04.07.1988", "4 July 1988", "Jul 4, 1988", "04-JUL-88"], "date", {}),
        (["Mon, 4 Jul 1988", "1988年7月4日"], "date", {}),
        (["2024-02-29T10:00:00Z", "2024-03-01"], "timestamp", {}),
        (["09:30", "23:59:59.5", "1:05 PM"], "time", {}),
        (["25:61"], "string", {}),
    ],
)  # fmt: skip
def test_types(values, kind, spelling):
    assert estimate_type(column(values)) == Estimate(kind, spelling)


@pytest.mark.parametrize(
    ("value", "kind"), [("04/07/1988", "date"), ("1.234", "decimal"), ("1,234", "integer")]
)
def test_an_ambiguous_spelling_is_reported_without_the_value(value, kind):
    inferred = estimate_type(column([value]))
    assert inferred.type == kind
    assert "ambiguous" in inferred.warning
    assert not any(character.isdigit() for character in inferred.warning)


@pytest.mark.parametrize(
    ("values", "spelling", "numbers"),
    [
        (["1", "2.5", None, "inf", "nan"], {}, [1, 2.5, None, None, None]),
        ([" 1,234.50", "−2", "+3", "x", "", "3,10", "1e999"], {}, [1234.5, -2, 3, None, None, None, None]),
        (["1.234,5", "1.234", "1\u00a0000,25", "3.1"], COMMA, [1234.5, 1234, 1000.25, None]),
        ([], {}, []),
    ],
)
def test_to_numbers(values, spelling, numbers):
    assert to_numbers(column(values), spelling).to_pylist() == numbers
