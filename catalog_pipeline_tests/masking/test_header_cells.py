import csv
import io

import pytest

import catalog_pipeline

HEADERS = {
    "german": ["Dienst Dietrich Winter", "Dienst Sybilla Riehl", "Dienst Orvelkin Tashpurdo"],
    "french": ["Heures Jean Petit", "Heures Marie Dupont", "Heures Luc Martin"],
    "mixed": ["Brandl, Una (hours)", "Total of Ivo Novak", "una@example.org", "Ivo Novak 2026"],
    "couple": ["Mr John Smith", "Mrs John Smith"],
    "family": ["Anna Novak", "Peter Novak", "Anna Lantern", "Peter Lantern"],
    "harmless": ["Fecha Alta Cliente", "Fecha Baja Cliente", "Sales in San Jose", "Gross Margin Total"],
}
PEOPLE = [("Dietrich", "Winter"), ("Una", "Brandl"), ("Ivo", "Novak"), ("Jean", "Petit")]


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("target")
    for name, header in HEADERS.items():
        rows = [[week, *[8] * len(header)] for week in range(9)]
        (source / f"{name}.csv").write_text(as_csv([["week", *header], *rows]))
    (source / "people.csv").write_text(as_csv([("first_name", "last_name"), *PEOPLE]))
    assert catalog_pipeline.mask(source, target, key="ab" * 32)["problems"] == []
    return {path.stem: list(csv.reader(path.read_text().splitlines())) for path in target.rglob("*.csv")}


def test_only_the_name_is_replaced_and_by_the_mask_that_it_has_elsewhere(copies):
    winter, brandl, novak, petit = copies["people"][1:]
    assert copies["german"][0][1] == "Dienst {} {}".format(*winter)
    assert copies["french"][0][1] == "Heures {} {}".format(*petit)
    _, inverted, worded, email, dated = copies["mixed"][0]
    assert inverted == "{1}, {0} (hours)".format(*brandl)
    assert (worded, dated) == ("Total of {} {}".format(*novak), "{} {} 2026".format(*novak))
    assert email.count("@") == 1
    assert email != "una@example.org"


@pytest.mark.parametrize("file", ["german", "french", "couple", "family"])
def test_no_name_stays_and_the_cells_stay_distinct(copies, file):
    header = copies[file][0][1:]
    assert len(set(header)) == len(HEADERS[file])
    assert set(" ".join(header).split()) & set(" ".join(HEADERS[file]).split()) <= {"Dienst", "Heures"}


def test_headers_that_name_nobody_stay(copies):
    assert copies["harmless"][0][1:] == HEADERS["harmless"]
