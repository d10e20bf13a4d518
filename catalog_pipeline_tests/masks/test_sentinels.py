"""What stands for a missing value stays, unless it could be somebody's value."""

import pyarrow as pa
import pytest

from catalog_pipeline.masks import unchanged
from catalog_pipeline_tests import support
from catalog_pipeline_tests.masks.masking import mask

NO_DATES = [
    *("0000-00-00", "0000-00-00 00:00:00", "00.00.0000", "0001-01-01", "9999-12-31 23:59:59.997", "-1", "0"),
    *("9999-01-01", "12/31/9999", "1/1/1900 12:00:00 AM", "01-JAN-1900", "19000101", "99999999"),
    *("infinity", "-infinity", "1970-01-01 00:00:01+00", "Unknown"),
]


@pytest.mark.parametrize(
    ("name", "sentinels", "real"),
    [
        ("SALARY", ["0", "0.00", "$0", "0,00 EUR", "-1", "-999.00", "nil"], ["0.50", "1", "-12", "999"]),
        ("AGE", ["0", "-1", "999", "999.0", "none"], ["1", "9", "99"]),
        ("DATE_OF_BIRTH", NO_DATES, ["1970-01-01", "1970-01-01 00:00:00", "000111", "111900", "1900-01-02"]),
        ("LATITUDE", ["0", "0.000000", "0,0", "(0.0, 0.0)", "POINT(0 0)", "-999"], ["-1", "0.5", "0.0,7.5"]),
        ("LAST_NAME", ["unknown", "Not provided", "(null)", "\\N", "-", "{}"], ["Nil", "nil", "Null", "Na"]),
        ("CITY", ["UNKNOWN", "[]"], ["Nan", "none"]),
        ("EMAIL", ["none", "not provided"], ["none@mail.test"]),
        ("POSTAL_CODE", ["00000", "unknown"], ["99999"]),
        ("PASSWORD", ["NULL"], ["none", "unknown", "0", "-1", "{}"]),
        ("USERNAME", ["NULL"], ["none", "unknown", "0", "-1"]),
        ("PIN", ["NULL"], ["0000", "9999"]),
    ],
)
def test_sentinels_stay_among_real_values(name, sentinels, real):
    results = mask([*sentinels, *real], name)
    assert [old for old, new in zip([*sentinels, *real], results, strict=True) if old == new] == sentinels
    assert unchanged(pa.array([*sentinels, *real]), pa.array(results)) == 0


@pytest.mark.parametrize("rule", ["default", "generalise", "hash"])
def test_a_column_of_dates_keeps_its_sentinels_whatever_its_classification(rule):
    assert mask(NO_DATES, "HIRED", "timestamp", rule) == NO_DATES


def test_a_file_full_of_sentinels_is_published(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    real = [f"Brandl,{30 + n},19{50 + n}-03-14,48.2{n}" for n in range(20)]
    lines = ["last_name,age,birth_date,latitude", *real, *["unknown,-1,9999-12-31,0.0"] * 5]
    support.mask({"people.csv": "\n".join(lines)})
    copied = (tmp_path / "out/people.csv").read_text().splitlines()
    assert copied[21:] == lines[21:]
    assert not {cell for line in real for cell in line.split(",")[::2]} & {*",".join(copied).split(",")}
