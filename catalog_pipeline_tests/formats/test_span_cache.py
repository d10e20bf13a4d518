import random

from catalog_pipeline.formats.log import span_cache


def test_each_text_gets_its_own_spans_although_entries_overwrite_each_other(monkeypatch):
    monkeypatch.setattr(span_cache, "_BYTES", 2000)
    cache, chance, searched = span_cache.SpanCache(), random.Random(1), []

    def find(number):
        searched.append(number)
        return {number: [(0, number, "EMAIL")]}

    for number in (chance.randrange(30) for _ in range(500)):
        assert cache.get(f"line {number}", lambda n=number: find(n)) == {number: [(0, number, "EMAIL")]}
    assert 30 < len(searched) < 400
