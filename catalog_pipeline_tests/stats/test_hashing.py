import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.stats.hashes import hash_values


def mix(word):
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
    return word ^ word >> 31


def one_by_one(text):
    data = text.encode()
    words = [int.from_bytes(data[at : at + 8], "little") for at in range(0, len(data) + 1, 8)]
    terms = (term for word in words for term in (word, word >> 32))
    total = sum(term * mix(place * 0x9E3779B97F4A7C15 % 2**64) for place, term in enumerate(terms, 1))
    return mix((total + len(data)) % 2**64)


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.none() | st.text(max_size=30) | st.text("ab", min_size=60, max_size=70)), st.integers(0, 3)
)
def test_a_hash_depends_on_the_value_alone(values, skipped):
    hashes = hash_values(pa.array(values, pa.string())[skipped:])
    assert hashes.tolist() == [one_by_one(value) for value in values[skipped:] if value is not None]


def test_values_of_one_length_hash_as_any_others():
    for length in range(70):
        values = [letter * length for letter in "abc"]
        assert hash_values(pa.array(values)).tolist() == list(map(one_by_one, values))


def test_similar_values_do_not_collide():
    values = ["", "\0", "\0" * 8, *(f"{a:08}{b:08}" for a in range(300) for b in range(300))]
    assert len(set(hash_values(pa.array(values)).tolist())) == len(values)


def test_values_that_differ_only_at_the_ends_of_words_do_not_collide():
    letters = [chr(code) for code in range(0, 128, 2)]
    values = [f"abc{a}efg{b}abcdefg{c}" for a in letters for b in letters for c in letters]
    assert len(set(hash_values(pa.array(values)).tolist())) == len(values)
