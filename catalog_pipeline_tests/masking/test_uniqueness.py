"""A column that was unique is unique in its copy, or the copy is not published."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest

from catalog_pipeline.masking import hash_pairs
from catalog_pipeline_tests.masking.test_keys import FIRST, LAST, column, configure, table
from catalog_pipeline_tests.support import mask

COLUMNS = {
    "password": [f"p{n}" for n in range(100)] + list("abcdefghijklmnopqrstuvwxyz"),
    "pin": [str(1000 + n * 617 % 9000) for n in range(4000)],
    "email": ["una@post.test", "Una@post.test", "UNA@post.test", "ivo@post.test"],
    "ip_address": ["2001:db8::1", "2001:db8:0::1", "10.0.0.1", "10.0.0.2"],
    "notes": [f"Ask {name} {LAST[n]} now" for n, name in enumerate(FIRST[:300])]
    + [f"x{n}" for n in range(90)],
}


@pytest.mark.parametrize(("name", "values"), COLUMNS.items(), ids=COLUMNS)
def test_values_that_would_share_a_mask_get_their_own(name, values):
    configure(a={"fields": {"pin": {"classification": "PIN"}}})
    report = mask({"a.csv": table(**{name: values})})
    masked = column("a.csv", name)
    assert (report["problems"], len(set(masked))) == ([], len(values))
    assert not any(old == new for old, new in zip(values, masked, strict=True))


def test_one_value_keeps_a_shared_mask_and_a_column_with_repeats_is_left_alone():
    emails = COLUMNS["email"]
    report = mask({"a.csv": table(email=[*emails, "", ""]), "b.csv": table(email=[*emails, emails[0]])})
    unique, repeated = column("a.csv", "email"), column("b.csv", "email")
    assert len(set(repeated)) == 2
    assert set(repeated) < set(unique)
    assert [copy["unfit"] for copy in report["copies"]] == [{"email": 2}, {}]


def slugs(name="page"):
    names = [(first, last) for first in FIRST for last in LAST if len(first) == len(last) == 3][::2]
    names = [(first, last) for first, last in names if first not in LAST and last not in FIRST]
    first, last = zip(*names, strict=True)
    return table(first_name=first, last_name=last, **{name: [f"/u/{a}-{b}".lower() for a, b in names]})


def test_names_inside_a_unique_kept_column_stay_apart():
    assert mask({"a.csv": slugs()})["problems"] == []
    before, after = column("a.csv", "page", "in"), column("a.csv", "page")
    assert len(set(after)) == len(before) > 100
    assert all(old != new and new.startswith("/u/") for old, new in zip(before, after, strict=True))


def test_a_kept_column_that_only_happens_to_be_unique_repeats_the_masked_names():
    mask({"a.csv": slugs("x")})
    names = zip(column("a.csv", "first_name"), column("a.csv", "last_name"), strict=True)
    assert column("a.csv", "x") == [f"/u/{first}-{last}".lower() for first, last in names]


def test_a_lossy_mask_that_was_chosen_may_repeat():
    lossy = {"mask": "redact"}
    configure(a={"fields": {"first_name": lossy, "last_name": lossy}})
    assert mask({"a.csv": slugs()})["problems"] == []
    assert len(set(column("a.csv", "page"))) < 5


def visits(refs):
    configure(a={"fields": {"doctor": {"classification": "PERSON_ID"}}})
    doctors = [1000 + n % 50 for n in range(len(refs))]
    assert mask({"a.csv": table(visit=range(len(refs)), doctor=doctors, control=refs)})["problems"] == []
    return column("a.csv", "control")


def test_a_serial_number_that_meets_an_id_of_its_own_record_by_chance_stays():
    refs = [f"MSG{n * 2 % 9973:06}" for n in range(9973)]  # row 500 has MSG001000 and doctor 1000
    assert visits(refs) == refs


@pytest.mark.parametrize(("ref", "rows"), [("MSG00{}", 30), ("Seen by {}", 1)])
def test_an_id_of_its_own_record_is_masked_if_that_is_frequent_or_in_a_text(ref, rows):
    refs = [ref.format(1000 + n if n < rows else 5000 + n) for n in range(300)]
    pairs = zip(refs, visits(refs), strict=True)
    assert all(old != new for old, new in list(pairs)[:rows])


def test_a_copy_that_cannot_stay_unique_is_not_published():
    configure(a={"rules": {"unique": ["x"]}, "fields": {"x": {"classification": "BINARY"}}})
    [problem] = mask({"a.csv": table(x=["abc", "def", "ghi"])})["problems"]
    assert problem["message"].startswith("x is unique, but")
    assert "`redact`" in problem["message"]
    assert not Path("out/a.csv").exists()


def test_a_twin_far_into_a_file_is_found_on_disk(monkeypatch):
    monkeypatch.setattr(hash_pairs, "_MOST_HELD", 1000)
    emails = [f"p{n}@post.test" for n in range(70_000)] + ["P0@post.test"]
    mask({"a.jsonl": "".join(json.dumps({"email": email, "n": 10**17}) + "\n" for email in emails)})
    assert len(set(Path("out/a.jsonl").read_text().splitlines())) == len(emails)


def test_no_hash_reaches_the_disk_in_the_clear(monkeypatch):
    monkeypatch.setattr(hash_pairs, "_MOST_HELD", 10)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: Path("spilled").open("w+b"))  # noqa: SIM115
    store, pairs = (
        hash_pairs.HashPairs(),
        np.random.default_rng(1).integers(2**63, size=(2, 50), dtype=np.uint64),
    )
    store.add(("x",), pairs)
    written = np.frombuffer(Path("spilled").read_bytes(), np.uint64)
    assert len(written) == pairs.size
    assert not np.isin(written, pairs).any()
    assert sorted(np.hstack(list(store.blocks(("x",)))).T.tolist()) == sorted(pairs.T.tolist())
