import pytest

from catalog_pipeline_tests.benchmarks.scrub import notes, score


@pytest.mark.parametrize("locale", ["en_US", "de_DE", "fr_FR", "es_ES"])
def test_scrub_removes_the_people_and_keeps_the_rest(locale):
    removed, kept = score(list(notes(locale, 400)))
    assert removed >= 0.97
    assert kept >= 0.93
