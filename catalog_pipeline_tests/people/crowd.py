"""Invented people whose names are in no dictionary, and tables of them."""

import csv
import io
import itertools
import json

_SYLLABLES = ("vro", "zek", "quam", "thul", "pry", "xand", "oko", "dwi")


def crowd(count, skip=0):
    """`skip` leaves out the first so many, which gives strangers to another crowd."""
    words = ["".join(parts).title() for parts in itertools.product(_SYLLABLES, repeat=4)]
    return [
        {
            "first_name": words[n * 14 % 4096],
            "last_name": words[(n * 14 + 2049) % 4096],
            "email": f"box{n * 7 + 11}@post.test",
            "passport": f"C{31_000_003 + n * 7919}",
        }
        for n in range(skip, skip + count)
    ]


def full_name(person):
    return f"{person['first_name']} {person['last_name']}"


def table(records):
    records, text = list(records), io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([records[0], *(each.values() for each in records)])
    return text.getvalue()


def lines(records):
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records)


def column(records, name):
    return [each[name] for each in records]
