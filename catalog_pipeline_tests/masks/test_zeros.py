import pyarrow as pa
import pytest

from catalog_pipeline.masks.blanks import unchanged
from catalog_pipeline_tests.masks.masking import mask


@pytest.mark.parametrize(
    ("name", "zeros", "real"),
    [
        ("SALARY", ["0", "0.00", "$0", "0,00 EUR"], "0.50"),
        ("SALARY", ["0"], "52000"),
        ("DATE_OF_BIRTH", ["0000-00-00", "0000-00-00 00:00:00", "00.00.0000", "0001-01-01"], "1970-01-01"),
    ],
)
def test_zeros_stay_among_real_values(name, zeros, real):
    *kept, masked = results = mask([*zeros, real], name)
    assert kept == zeros
    assert masked != real
    assert unchanged(pa.array([*zeros, real]), pa.array(results)) == 0
