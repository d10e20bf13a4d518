import pytest

from catalog_pipeline_tests.benchmarks.exports.cells import bare
from catalog_pipeline_tests.benchmarks.exports.clinic import clinic
from catalog_pipeline_tests.benchmarks.exports.scores import MEASURES, in_catalog, score_copy
from catalog_pipeline_tests.benchmarks.exports.shop import shop


@pytest.mark.parametrize("make", [clinic, shop])
def test_an_unchanged_copy_removes_nothing_and_keeps_everything(make, tmp_path):
    export = make(seed=1, filler_rows=10)
    export.write(tmp_path)

    scores = score_copy(export, tmp_path)

    assert {measure: scores.share(measure) for measure in MEASURES} == {
        "removed": 0,
        "words_kept": 1,
        "untouched": 1,
    }
    assert in_catalog(export, {"skipped": list(map(bare, export.documents))})
