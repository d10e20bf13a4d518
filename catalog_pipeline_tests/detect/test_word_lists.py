"""Word lists are kept in the user's cache folder, and are the same without it."""

import os
import zlib

import pytest

from catalog_pipeline.detect import dictionaries
from catalog_pipeline.detect.rulebook import listed
from catalog_pipeline.detect.word_kinds import texts_by_language
from catalog_pipeline.detect.word_lists import lemmas
from catalog_pipeline.detect.word_table import WordTable

INDONESIAN = "id"  # It has the smallest list.


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache" / name)
    return tmp_path / "cache"


def load(language=INDONESIAN):
    """Load a list as a new process would."""
    return lemmas.__wrapped__(language)


def test_a_list_is_built_once(cache):
    assert "rumah" in load()
    [file] = cache.rglob("*.dic")
    built = file.stat().st_mtime_ns
    assert "rumah" in load()
    assert file.stat().st_mtime_ns == built


def test_a_list_that_was_cut_short_is_built_again(cache):
    words = dict(load())
    [file] = cache.rglob("*.dic")
    whole = file.read_bytes()
    file.write_bytes(whole[: len(whole) // 2])
    assert dict(load()) == words
    assert file.read_bytes() == whole


def test_a_list_is_the_same_where_no_cache_can_be_written(cache):
    cache.write_text("A file is in the folder's place.")
    uncached = load()
    cache.unlink()
    assert dict(uncached) == dict(load())


def test_a_language_without_a_list_has_no_words(cache):
    assert load("vi") == {}


def test_no_fallback_is_loaded_for_a_text_in_other_letters(monkeypatch):
    monkeypatch.setattr(
        "catalog_pipeline.detect.word_lists.lemmas",
        lambda language: lemmas(language) if language == "en" else pytest.fail(f"loaded {language}"),
    )
    assert texts_by_language(WordTable.of([["კარგი", "ამინდია", "დღეს"]]), fallbacks=["es", "de"]) == {}


def test_no_suffix_of_a_file_is_a_name():
    suffixes = listed("file_suffixes") | listed("more_file_suffixes")
    assert suffixes.isdisjoint(dictionaries.first_names() | dictionaries.last_names() | listed("titles"))


def test_a_dictionary_is_gathered_once_and_again_when_its_file_is_damaged(cache):
    def load_afresh():
        return dictionaries.first_names_in.__wrapped__("de")

    names = load_afresh()
    [file] = cache.rglob("first_names_in-de")
    whole, written = file.read_bytes(), file.stat().st_mtime_ns
    assert "jurgen" in names
    assert (load_afresh(), file.stat().st_mtime_ns) == (names, written)
    for damaged in (b"", whole[:-5], whole[:99] + b"\0\0" + whole[101:]):
        file.write_bytes(damaged)
        assert (load_afresh(), file.read_bytes()) == (names, whole)


def test_a_dictionary_is_the_same_where_no_cache_can_be_written(cache):
    cache.write_text("A file is in the folder's place.")
    assert dictionaries.regions.__wrapped__() == dictionaries.regions()


def test_a_dictionary_is_the_same_for_a_user_without_a_home(monkeypatch):
    expected = dictionaries.regions()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    assert dictionaries.regions.__wrapped__() == expected


def test_no_dictionary_is_read_that_another_user_could_have_chosen(cache):
    load_afresh = dictionaries.first_names_in.__wrapped__
    names, _ = load_afresh("de"), load_afresh("fr")
    [file] = cache.rglob("first_names_in-de")
    file.with_name("first_names_in-fr").replace(file)
    assert load_afresh("de") == names

    title = zlib.decompress(file.read_bytes()).splitlines()[0]
    file.write_bytes(zlib.compress(title + b"\nnobody"))
    file.chmod(0o666)
    assert load_afresh("de") == names

    file.unlink()
    os.mkfifo(file)
    assert load_afresh("de") == names
