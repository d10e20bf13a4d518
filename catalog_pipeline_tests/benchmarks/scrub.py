"""Scores the mask `scrub` on invented notes, word by word."""

import re
import time
import tomllib
from collections import Counter
from itertools import product
from pathlib import Path
from statistics import median
from typing import NamedTuple

import pyarrow as pa
from faker import Faker

from catalog_pipeline.detect import Detector
from catalog_pipeline.masks import Masker, MaskKey, MaskRule
from catalog_pipeline.model.fields import Field, FieldType

TEMPLATES = tomllib.loads(Path(__file__).with_name("sentences.toml").read_text(encoding="utf-8"))
MASKER = Masker(MaskKey("a key for the benchmark of scrub, and no secret"), find_spans=Detector().scrub_spans)
SYLLABLES = ("bra", "dol", "fen", "gur", "ka", "lim", "mor", "nes", "pli", "rov", "sta", "tek", "vu", "zan")
# These give millions of names, so that hardly any comes twice.
MANY_SYLLABLES = tuple(map("".join, product("bdfgklmnprstvz", "aeiou", ("", "l", "n", "r"))))
WORD = re.compile(r"\w+")


class Note(NamedTuple):
    text: str
    personal: Counter
    others: Counter


def notes(locale, count, syllables=SYLLABLES, seed=1):
    """Return notes of which a tenth are in lower case. Half of their names are in no dictionary."""
    fake = Faker(locale)
    fake.seed_instance(seed)
    templates = TEMPLATES[locale].splitlines()

    def name(listed):
        return listed() if fake.boolean() else "".join(fake.random_elements(syllables, 3)).title()

    makers = {
        "first": lambda: name(fake.first_name),
        "last": lambda: name(fake.last_name),
        "name": lambda: f"{name(fake.first_name)} {name(fake.last_name)}",
        "street": lambda: fake.street_address().strip(),
        "date": lambda: fake.date("%d/%m/%Y", "-20y"),
        "phone": fake.phone_number,
        "card": fake.credit_card_number,
        "email": fake.email,
        "city": fake.city,
        "iban": fake.iban,
    }
    for number in range(count):
        parts = re.split(r"{(\w+)}", templates[number % len(templates)])
        parts[1::2] = [makers[kind]() for kind in parts[1::2]]
        parts = [part.lower() for part in parts] if fake.boolean(10) else parts
        yield Note("".join(parts), words(" ".join(parts[1::2])), words(" ".join(parts[::2])))


def words(text):
    return Counter(WORD.findall(text))


def scrubbed(found, labels):
    texts = pa.array([note.text for note in found])
    rule = MaskRule.parse({"method": "scrub", "labels": labels})
    return MASKER.mask(texts, Field(("note",), FieldType.STRING), rule).values.to_pylist()


def score(found):
    """Return the shares of personal words that were removed, and of other words that were kept."""
    left = kept = 0
    for note, text in zip(found, scrubbed(found, labels=True), strict=True):
        after = words(text)
        kept += (after & note.others).total()
        left += ((after - note.others) & note.personal).total()
    personal, others = (sum(note[part].total() for note in found) for part in (1, 2))
    return 1 - left / personal, kept / others


def speed(found):
    """Return the notes that are scrubbed in a second of processor time."""
    start = time.process_time()
    scrubbed(found, labels=False)
    return len(found) / (time.process_time() - start)


def main():
    for locale in TEMPLATES:
        scored = {note.text: note for note in notes(locale, 20_000)}
        removed, kept = score(list(scored.values()))
        new = {note.text: note for note in notes(locale, 36_000, MANY_SYLLABLES, seed=2)}
        timed = [note for text, note in new.items() if text not in scored]
        # The median leaves out a round in which some list or mask is loaded.
        rate = median(speed(timed[start::3]) for start in range(3))
        print(f"| {locale} | {removed:.3f} | {kept:.3f} | {rate:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
