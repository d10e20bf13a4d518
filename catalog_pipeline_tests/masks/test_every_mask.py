"""What holds for all masks, whatever they are given."""

import random
import re
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.masks import Masker, MaskKey, MaskRule, unchanged
from catalog_pipeline.masks.defaults import MASKS
from catalog_pipeline.model.fields import CATEGORIES
from catalog_pipeline_tests.masks.masking import MASKER, field, mask, run

ONE_OF_EACH = sorted({function: name for name, function in MASKS.items()}.values())
NOTHING = [None, "", "  ", "N/A", "NULL"]
MIXED = [
    *(
        "Una Brandl",
        "BRANDL, Una K.",
        ",a,",
        "una@mail.test",
        "@a",
        "Zoë",
        "山田",
        "١٢٣",
        "x",
        "0",
        "-7",
        "007",
        "34",
    ),
    *(
        "1988",
        "1988-07-04",
        "0001-01-01",
        "0000-01-01",
        "31/12/1999 23:59",
        "May 4th, 1988",
        "19880704",
        "-86400000",
    ),
    *("48.2082", "-179.99", "1e-05", "$1,234.50", "123-45-6789", "+1 (212) 555-0187 x3", "0000000", "9" * 19),
    *(
        "4111111111111111",
        "GB82 WEST 1234 5698 7654 32",
        "10.0.0.1",
        "::1",
        "fe80::1:2",
        "0" * 30,
        "ab" * 400,
    ),
]


def column(values):
    return pa.array(values, pa.string())


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_every_value_changes_whatever_its_neighbours(name):
    values = column(["sliced away", *NOTHING, *MIXED])[1:]
    result = MASKER.mask(values, field(name), MaskRule())
    result.values.validate(full=True)
    assert not result.may_keep
    assert unchanged(values, result.values) == 0
    assert result.values.to_pylist() == NOTHING + [mask([value], name)[0] for value in MIXED]
    assert all(result.values.to_pylist()[len(NOTHING) :])


@pytest.mark.parametrize("rule", ["redact", "hash", "partial", "generalise", "GENDER"])
def test_other_methods_keep_blanks_and_ignore_neighbours(rule):
    assert mask(NOTHING + MIXED, rule=rule) == NOTHING + [mask([value], rule=rule)[0] for value in MIXED]
    assert mask([], rule=rule) == []


@pytest.mark.parametrize("name", [*ONE_OF_EACH, *CATEGORIES, "BINARY"])
def test_numbers_and_dates_fit_their_types(name):
    integers = [
        "0",
        "7",
        "-7",
        "42",
        "-180",
        "1988",
        "94107",
        "19880704",
        "-583977600",
        str(2**62),
        str(10**20),
    ]
    result = run(integers, name, "integer")
    for old, new in zip(integers, result.values.to_pylist(), strict=True):
        assert str(int(new)) == new
        is_unknown = old == "0" and name in ("SALARY", "DATE_OF_BIRTH", "AGE", "LATITUDE", "LONGITUDE")
        assert result.may_keep or (
            (new == old) == is_unknown and re.sub(r"\d", "0", new) == re.sub(r"\d", "0", old)
        )
    floats = mask(["0.0", "-0.5", "12.75", "1.5e+20", "1e-07", "417.0"], name, "float")
    assert column(floats).cast(pa.float64()).null_count == 0
    assert column(mask(["1988-07-04"], name, "date")).cast(pa.date32()).null_count == 0


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_another_key_gives_other_masks(name):
    assert mask(MIXED, name, masker=Masker(MaskKey("another key" * 3))) != mask(MIXED, name)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(
    st.lists(st.none() | st.text("0123456789-.,:/ @+xeÄ山\n\0", max_size=24), max_size=12),
    st.sampled_from(ONE_OF_EACH),
    st.integers(0, 12),
)
def test_any_text_is_masked_alike_in_any_chunks(values, name, cut):
    results = mask(values, name)
    assert results == mask(values[:cut], name) + mask(values[cut:], name)
    assert [new is None for new in results] == [old is None for old in values]
    assert unchanged(column(values), column(results)) == 0


@pytest.mark.parametrize("name", ["USERNAME", "EMAIL", "FULL_NAME"])
def test_one_huge_value_among_short_ones_takes_bounded_memory(name):
    huge = "".join(random.Random(1).choices("abcdefgh @", k=1 << 20))
    tracemalloc.start()
    results = mask([huge] + ["una@mail.test"] * 30_000, name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150 << 20
    assert huge[-30:] not in results[0]


def test_threads_share_a_masker():
    values = [f"{number:09}" for number in range(1, 10**9, 10**5 + 7)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: mask(values), range(8))) == [mask(values)] * 8


def test_unchanged_counts_only_values_that_hold_something():
    values = column([*NOTHING, "--", "(Una)", "山", "7"])
    assert unchanged(values, values) == 3
