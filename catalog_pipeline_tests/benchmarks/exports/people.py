"""Invented people, and the chance from which an export is drawn."""

import random
import unicodedata
from dataclasses import dataclass
from datetime import datetime, timedelta

from faker import Faker

from catalog_pipeline_tests.benchmarks.exports.cells import bare, secret

_ONSETS = ("b", "ch", "d", "dz", "gh", "k", "kh", "m", "nd", "r", "sh", "t", "ts", "v", "y", "z")
_RHYMES = ("a", "ar", "e", "el", "en", "i", "ir", "o", "om", "u", "ul", "ai")
_SHORTEST_NAME = 4  # A shorter name would be found by chance inside its mask.


@dataclass(frozen=True)
class Person:
    """A person's values, each marked as a secret."""

    first: str
    last: str
    login: str
    email: str
    phone: str
    street: str
    iban: str
    born: datetime

    @property
    def name(self):
        return f"{self.first} {self.last}"


class Chance(random.Random):
    """Draws people and plain values for one country, always the same for one seed."""

    def __init__(self, seed, locale):
        super().__init__(f"{locale} {seed}")
        self.fake = Faker(locale)
        self.fake.seed_instance(seed)

    def pick(self, choices):
        """Return one of the choices in a text that has bars between them."""
        return self.choice(choices.split("|"))

    def digits(self, count):
        return str(self.randrange(10 ** (count - 1), 10**count))

    def moment(self, first_year=2022, last_year=2025):
        seconds = self.randrange((last_year - first_year + 1) * 365 * 86_400)
        return datetime(first_year, 1, 1) + timedelta(seconds=seconds)

    def people(self, count, *, word_names, domains, phone, spell):
        """Return people of whom a third have invented names, and a sixth a surname that is a word."""
        return [self._person(number, word_names, domains, phone, spell) for number in range(count)]

    def _person(self, number, word_names, domains, phone, spell):
        if number % 3 == 0:
            first, last = self._invented_name(), self._invented_name()
        else:
            first = self._single_name(self.fake.first_name)
            last = self.pick(word_names) if number % 6 == 1 else self._single_name(self.fake.last_name)
        given, family = spell(first).lower(), spell(last).lower()
        mailbox = self.choice([f"{given}.{family}", f"{family}_{given[0]}", given]) + self.digits(2)
        return Person(
            first=secret(first),
            last=secret(last),
            login=secret(self.choice([given[0] + family, f"{given}.{family}", family + self.digits(2)])),
            email=secret(f"{mailbox}@{self.pick(domains)}"),
            phone=secret(phone(self)),
            street=secret(" ".join(self.fake.street_address().split())),
            iban=secret(self.fake.iban()),
            born=self.moment(1938, 2004),
        )

    def _invented_name(self):
        return "".join(self.choice(_ONSETS) + self.choice(_RHYMES) for _ in range(3)).title()

    def _single_name(self, draw):
        while not (name := draw()).isalpha() or len(name) < _SHORTEST_NAME:
            pass
        return name


def unaccented(text):
    return "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))


def initial(name):
    return bare(name)[0]
