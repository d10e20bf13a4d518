"""Fields that follow from other fields of their record still do so in the copy, and give nothing away."""

import calendar
import csv
import io
import json
import random
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lxml import etree

from catalog_pipeline_tests.support import fields, mask, rows, scan

FIRST = ["Marian", "Theodor", "Ingrid", "Robert", "Beatrice", "Samuel", "Claudia", "Victor", "Helena"]
LAST = ["Brandl", "Okafor", "Lindqvist", "Petrov", "Almeida", "Whitfield", "Novak"]


def table(records, delimiter=","):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(records[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(records)
    return out.getvalue()


def staff(more, count=120):
    """Records with a salary, and what `more(salary, chance)` gives."""
    chance = random.Random(5)
    salaries = [chance.randrange(30_000, 80_000) for _ in range(count)]
    return [
        {"email": f"p{n}@post.test", "salary": salary} | more(salary, chance)
        for n, salary in enumerate(salaries)
    ]


def people(more, count=120):
    chance = random.Random(5)
    found = [(chance.choice(FIRST), chance.choice(LAST)) for _ in range(count)]
    return [{"first_name": first, "last_name": last} | more(first, last) for first, last in found]


def copy_of(records):
    mask({"staff.csv": table(records)})
    return rows("out/staff.csv")


def numbers(records):
    return [
        {name: Decimal(str(text or 0)) for name, text in row.items() if name != "email"} for row in records
    ]


def column(records, name):
    return [str(row[name]) for row in records]


def derived_in(records):
    found = fields(scan({"staff.csv": table(records)})["datasets"][0])
    return {
        path: each["properties"]["derived"] for path, each in found.items() if "derived" in each["properties"]
    }


def cents(amount):
    return Decimal(amount).quantize(Decimal("0.01"), ROUND_HALF_UP)


def with_total(salary, chance):
    extra = chance.randrange(100, 5000)
    return {"extra": extra, "total": salary + extra}


def months_after(day, count):
    year, month = divmod(12 * day.year + day.month - 1 + count, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def age_on(day, born):
    return day.year - born.year - ((day.month, day.day) < (born.month, born.day))


@pytest.mark.parametrize("count", [4, 120])
def test_a_total_is_recomputed_and_its_other_term_stays(count):
    records = staff(with_total, count)
    copy = copy_of(records)
    assert all(row["total"] == row["salary"] + row["extra"] for row in numbers(copy))
    assert column(copy, "extra") == column(records, "extra")
    assert all(map(str.__ne__, column(copy, "salary"), column(records, "salary")))


def test_a_payslip_still_adds_up_through_a_chain():
    def payslip(salary, chance):
        rare = chance.randrange(100, 900) if chance.random() < 0.05 else ""
        gross, pension = salary + (rare or 0), cents(chance.uniform(100, 900))
        tax = cents(gross * Decimal("0.225"))
        return {"a": rare, "gross_pay": gross, "b": tax, "c": pension, "d": gross - tax - pension}

    records = staff(payslip)
    copy = copy_of(records)
    for row in numbers(copy):
        assert row["gross_pay"] == row["salary"] + row["a"]
        assert row["b"] == cents(row["gross_pay"] * Decimal("0.225"))
        assert row["d"] == row["gross_pay"] - row["b"] - row["c"]
    assert [column(copy, name) for name in "ac"] == [column(records, name) for name in "ac"]


@pytest.mark.parametrize(
    "result",
    [
        lambda salary, hours: 12 * salary,
        lambda salary, hours: salary // 12,
        lambda salary, hours: round(Decimal(salary) / 4),
        lambda salary, hours: salary,
        lambda salary, hours: salary * hours,
        lambda salary, hours: cents(Decimal(salary) * hours / 100),
        lambda salary, hours: cents(Decimal(salary) / hours),
    ],
)
def test_a_multiple_or_product_is_recomputed_with_its_rounding(result):
    records = staff(lambda salary, chance: {"hours": (n := chance.randrange(10, 60)), "x": result(salary, n)})
    copy = copy_of(records)
    assert all(row["x"] == result(int(row["salary"]), int(row["hours"])) for row in numbers(copy))
    assert column(copy, "hours") == column(records, "hours")


def test_a_factor_of_a_masked_product_is_masked_so_that_the_product_stays_exact():
    def pay(_, chance):
        price, hours = cents(chance.uniform(20, 90)), chance.randrange(100, 180)
        return {"salary": price * hours, "x": price, "hours": hours}

    records = staff(pay)
    copy = copy_of(records)
    assert all(row["salary"] == row["x"] * row["hours"] for row in numbers(copy))
    assert all(map(str.__ne__, column(copy, "x"), column(records, "x")))
    assert column(copy, "hours") == column(records, "hours")


@pytest.mark.parametrize(
    "spell",
    [
        lambda amount: f"${amount:,.2f}",
        lambda amount: f"{amount:,.2f} €".translate(str.maketrans(",.", ".,")),
        lambda amount: f"{amount:.2f}".replace(".", ","),
        lambda amount: f"CHF {amount:,.2f}".replace(",", "'"),
    ],
)
def test_a_total_keeps_its_spelling(spell):
    def amounts(salary, chance):
        extra = cents(chance.uniform(100, 5000))
        return {"salary": spell(salary), "extra": spell(extra), "total": spell(salary + extra)}

    def read(text):
        return Decimal("".join(filter(str.isdigit, text))) / 100

    records = staff(amounts)
    copy = copy_of(records)
    assert all(row["total"] == spell(read(row["salary"]) + read(row["extra"])) for row in copy)
    assert column(copy, "salary") != column(records, "salary")


def test_a_row_that_breaks_the_rule_gives_nothing_away():
    records = staff(with_total)
    records[0]["total"] += 250
    records[1] |= {"extra": "", "total": records[1]["salary"]}
    records[2]["salary"], records[3]["total"], records[4]["total"] = "", "", 0
    copy = copy_of(records)
    off, alone, unpaid = numbers(copy[:3])
    assert off["total"] == off["salary"] + off["extra"] + 250
    assert alone["total"] == alone["salary"] != records[1]["salary"]
    assert unpaid["total"] != records[2]["total"]
    assert column(copy[3:5], "total") == ["", "0"]


def test_a_total_that_is_mostly_empty_is_recomputed():
    records = staff(lambda *given: with_total(*given) if given[0] % 9 == 0 else {"extra": "", "total": ""})
    filled = [row for row in numbers(copy_of(records)) if row["total"]]
    assert {row["total"] - row["salary"] - row["extra"] for row in filled} == {0}


def test_a_difference_is_recomputed_rather_than_what_it_is_taken_from():
    def gaps(salary, chance):
        cap, usual = chance.choice([90_000, 95_000]), chance.randrange(30_000, 80_000)
        return {"limit": cap, "room": cap - salary, "usual": usual, "gap": salary - usual}

    assert derived_in(staff(gaps)).keys() == {"room", "gap"}


@pytest.mark.parametrize("count", [2, 5, 300])
def test_unrelated_columns_have_no_rule(count):
    def unrelated(salary, chance):
        small = {f"n{n}": chance.randrange(10) for n in range(30)}
        round_ones = {f"m{n}": chance.randrange(90) * 1000 for n in range(30)}
        grades = {"grade": round(salary, -4) // 10_000, "mark": chance.choice("ABCM"), "limit": 500}
        return {"salary": round(salary, -3), "first_name": chance.choice(FIRST)} | grades | small | round_ones

    assert derived_in(staff(unrelated, count)) == {}


def test_a_sum_is_found_in_a_wide_table():
    def wide(salary, chance):
        others = {f"n{n}": chance.randrange(9000) for n in range(120)}
        return {"x": salary - others["n3"] - others["n17"] - others["n30"]} | others

    assert derived_in(staff(wide, 40)) == {
        "x": {"kind": "sum", "from": ["salary", "n3", "n17", "n30"], "signs": [1, -1, -1, -1], "scale": 0}
    }


def test_list_items_and_documents_in_cells_are_recomputed():
    chance, records = random.Random(5), []
    for record in staff(lambda *_: {}, 60):
        extras = [chance.randrange(100, 900) for _ in range(chance.randrange(4))]
        slips = [{"extra": extra, "total": record["salary"] + extra} for extra in extras]
        records.append(record | {"slips": slips} if slips else record)
    pq.write_table(pa.Table.from_pylist([{"slips": None} | row for row in records]), parquet := io.BytesIO())
    xml = "".join(
        f"<person><email>{row['email']}</email><salary>{row['salary']}</salary>"
        + "".join(
            "<slip><extra>{extra}</extra><total>{total}</total></slip>".format(**s)
            for s in row.get("slips", ())
        )
        + "</person>"
        for row in records
    )
    cells = [{"id": n, "details": json.dumps(row)} for n, row in enumerate(records)]
    lines = [json.dumps(row) + "\n" for row in records]
    mask(
        {
            "a/part-1.jsonl": "".join(lines[:20]),
            "a/part-2.jsonl": "".join(lines[20:]),
            "b.parquet": parquet.getvalue(),
            "c.csv": table(cells),
            "d.xml": f"<people>{xml}</people>",
        }
    )
    parts = (Path(f"out/a/part-{n}.jsonl").read_text().splitlines() for n in (1, 2))
    copies = [
        [json.loads(line) for part in parts for line in part],
        pq.read_table("out/b.parquet").to_pylist(),
        [json.loads(row["details"]) for row in rows("out/c.csv")],
        [
            {
                "salary": int(person.findtext("salary")),
                "slips": [{each.tag: int(each.text) for each in slip} for slip in person.iter("slip")],
            }
            for person in etree.parse("out/d.xml").getroot()
        ],
    ]
    for copy in copies:
        assert column(copy, "salary") != column(records, "salary")
        assert {s["total"] - s["extra"] - row["salary"] for row in copy for s in row.get("slips") or ()} == {
            0
        }


def test_terms_are_paired_across_the_branches_of_a_union():
    records = staff(lambda *given: with_total(*given) if given[0] % 3 else {"extra": None, "total": given[0]})
    amounts = [{"name": name, "type": ["null", "long"]} for name in ("salary", "extra", "total")]
    schema = {"type": "record", "name": "Staff", "fields": [{"name": "email", "type": "string"}, *amounts]}
    fastavro.writer(avro := io.BytesIO(), schema, records)
    mask({"staff.avro": avro.getvalue()})
    copy = numbers(fastavro.reader(io.BytesIO(Path("out/staff.avro").read_bytes())))
    assert all(row["total"] == row["salary"] + row["extra"] for row in copy)
    assert column(copy, "salary") != column(records, "salary")


def test_ages_and_parts_of_dates_follow_the_masked_birth_date():
    def dates(_, chance):
        born = date(1950, 1, 1) + timedelta(chance.randrange(18_000))
        seen = date(2020, 1, 1) + timedelta(chance.randrange(1500))
        ages = {"age": age_on(date(2025, 7, 1), born), "x": age_on(seen, born)}
        return {
            "birth_date": f"{born:%d.%m.%Y}",
            "admitted": seen,
            "birth_year": born.year,
            "y": f"{born:%m}",
        } | ages

    records = staff(dates)
    records[0]["birth_date"] = ""
    first, *copy = copy_of(records)
    assert int(first["age"]) != records[0]["age"]
    oldest = max(row["x"] for row in records)
    for row in copy:
        born = date(*map(int, row["birth_date"].split(".")[::-1]))
        assert int(row["age"]) == age_on(date(2025, 7, 1), born)
        assert int(row["x"]) == min(age_on(date.fromisoformat(row["admitted"]), born), oldest)
        assert (row["birth_year"], row["y"]) == (f"{born:%Y}", f"{born:%m}")


def test_an_age_does_not_grow_longer():
    records = [
        {"birth_date": f"2016-01-{day:02}", "age": 9, "email": f"p{day}@post.test"} for day in range(1, 29)
    ]
    assert set(column(copy_of(records), "age")) == {"9"}


@pytest.mark.parametrize(
    ("header", "layout"),
    [
        ("full_name", lambda first, last: f"{last} {first}"),
        ("full_name", lambda first, last: f"{last.upper()} {first[0]}"),
        ("x", lambda first, last: f"{first[0]}. {last}"),
        ("x", lambda first, last: first[0] + last[0]),
        ("initials", lambda first, last: f"{first[0]}.{last[0]}."),
    ],
)
def test_a_cell_of_names_and_initials_is_rebuilt(header, layout):
    copy = copy_of(people(lambda first, last: {header: layout(first, last)}))
    assert column(copy, header) == [layout(row["first_name"], row["last_name"]) for row in copy]


def test_a_name_with_a_title_or_without_spaces_is_rebuilt():
    titled = people(lambda first, last: {"full_name": f"Dr. {last} {first}"})
    assert all(row["full_name"].endswith("{last_name} {first_name}".format(**row)) for row in copy_of(titled))
    names = [(last, first) for last in ("佐藤", "鈴木", "林") for first in ("花子", "太郎", "翔")]
    copy = copy_of(
        [{"last_name": last, "first_name": first, "full_name": last + first} for last, first in names]
    )
    assert all(row["full_name"] == row["last_name"] + row["first_name"] for row in copy)


def test_initials_follow_a_full_name_and_never_stay_where_they_cannot():
    records = [
        {"full_name": f"{row['first_name']} {row['last_name']}", "x": row["x"]}
        for row in people(lambda first, last: {"x": first[0] + last[0]})
    ]
    records[0]["x"] = "QZ"
    first, *copy = copy_of(records)
    assert first["x"] != "QZ"
    assert len(first["x"]) == 2
    assert all(row["x"] == "".join(word[0] for word in row["full_name"].split()) for row in copy)


def test_the_catalog_tells_the_rule_and_shows_no_total(project):
    project.configure(plugins=["classification", "pii", "metrics"])
    records = staff(with_total)
    project.run({"staff.csv": table(records)})
    assert "max" not in project.field("staff", "total").metrics
    assert "max" in project.field("staff", "extra").metrics
    plan = {step["path"]: step for step in project.command("preview", "--json").json["plans"][0]["fields"]}
    assert (plan["total"]["action"], plan["total"]["reason"]) == ("mask", "recomputed as salary + extra")
    assert plan["total"]["replaced"] == {"derived": len(records)}
    assert "follows" in project.command("show", "staff").out


@pytest.mark.parametrize("kept", ["salary", "total"])
def test_a_total_stays_if_a_person_keeps_it_or_its_term(project, kept):
    records = staff(with_total)
    project.run({"staff.csv": table(records)})
    project.configure(masking={"targets": {"test": {"path": "masked", "fields": {"staff": {kept: "keep"}}}}})
    project.mask()
    assert column(rows(project.masked / "staff.csv"), "total") == column(records, "total")


def test_a_total_follows_a_term_that_only_a_target_masks(project):
    records = [{"x" if name == "salary" else name: v for name, v in row.items()} for row in staff(with_total)]
    project.run({"staff.csv": table(records)})
    project.configure(masking={"targets": {"test": {"path": "masked", "fields": {"staff": {"x": "SALARY"}}}}})
    project.run()
    copy = rows(project.masked / "staff.csv")
    assert column(copy, "x") != column(records, "x")
    assert all(row["total"] == row["x"] + row["extra"] for row in numbers(copy))


def test_a_recomputed_term_does_not_turn_negative():
    def parts(salary, chance):
        small = chance.randrange(2000, 20_000)
        return {"a": salary - small, "b": small} if chance.random() < 0.8 else {"a": 0, "b": salary}

    assert min(row[name] for row in numbers(copy_of(staff(parts))) for name in "ab") == 0


def test_a_share_of_full_time_stays_and_its_salary_is_masked_by_itself():
    def part_time(_, chance):
        return {"fte": (fte := chance.choice([0.5, 0.6, 0.75, 0.8, 1.0])), "salary": round(52_000 * fte)}

    records = staff(part_time)
    copy = copy_of(records)
    assert column(copy, "fte") == column(records, "fte")
    assert all(
        0 < abs(int(new["salary"]) / old["salary"] - 1) < 0.26 for old, new in zip(records, copy, strict=True)
    )


def test_a_masked_factor_stays_within_its_range():
    def weekly(_, chance):
        hours, rate = chance.choice([20, 30, 40]), chance.choice([15, 18, 25, 32])
        return {"hours": hours, "x": rate, "salary": hours * rate}

    records = staff(weekly)
    copy = copy_of(records)
    assert column(copy, "hours") == column(records, "hours")
    assert column(copy, "x") != column(records, "x")
    assert all(15 <= row["x"] <= 32 and row["salary"] == row["hours"] * row["x"] for row in numbers(copy))


def test_a_school_grade_follows_the_birth_date_within_its_range():
    def pupil(_, chance):
        born = date(2008, 1, 1) + timedelta(chance.randrange(4380))
        return {"birth_date": born, "grade": 2020 - born.year, "leaves": born.year + 18}

    records = staff(pupil)
    records[0] |= {"birth_date": "", "grade": 12}
    first, *copy = copy_of(records)
    assert 1 <= int(first["grade"]) <= 12
    for row in copy:
        year = max(int(row["birth_date"][:4]), 2008)
        assert (int(row["grade"]), int(row["leaves"])) == (2020 - year, year + 18)


@pytest.mark.parametrize(
    ("rates", "result"),
    [
        (["1"], lambda salary, rate: salary + 1200),
        (["1"], lambda salary, rate: 200_000 - salary),
        (["300", "450", "700"], lambda salary, rate: salary + rate - 75),
        (["0.1", "0.15", "0.25"], lambda salary, rate: cents(salary * (1 + rate))),
        (["", "", "", "", ".1", ".35"], lambda salary, rate: cents(salary * (1 + rate))),
        (["5", "12", "20"], lambda salary, rate: cents(salary * (1 - rate / 100))),
    ],
)
def test_a_total_with_a_fixed_addend_or_a_rate_is_recomputed(rates, result):
    def paid(salary, chance):
        return {"x": (rate := chance.choice(rates)), "total": result(salary, Decimal(rate or 0))}

    records = staff(paid)
    copy = copy_of(records)
    assert all(row["total"] == result(row["salary"], row["x"]) for row in numbers(copy))
    assert column(copy, "x") == column(records, "x")
    assert all(map(str.__ne__, column(copy, "salary"), column(records, "salary")))


def test_dates_and_counts_of_days_or_months_follow_the_masked_birth_date():
    def following(born, seen):
        months = 12 * (seen.year - born.year) + seen.month - born.month - (seen.day < born.day)
        return {
            "days_old": (seen - born).days,
            "a": (born - date(2025, 3, 9)).days,
            "b": months,
            "retirement_date": f"{months_after(born, 12 * 65):%d.%m.%Y}",
            "c": months_after(born, 12 * 66 + 6),
            "d": born + timedelta(42),
        }

    def dates(_, chance):
        born = date(1950, 1, 1) + timedelta(chance.randrange(18_000))
        seen = date(2020, 1, 1) + timedelta(chance.randrange(1500))
        return {"birth_date": born, "seen": seen} | following(born, seen)

    records = staff(dates)
    copy = copy_of(records)
    assert column(copy, "seen") == column(records, "seen")
    assert all(map(str.__ne__, column(copy, "birth_date"), column(records, "birth_date")))
    for row in copy:
        expected = following(date.fromisoformat(row["birth_date"]), date.fromisoformat(row["seen"]))
        assert {name: row[name] for name in expected} == {name: str(each) for name, each in expected.items()}


def test_a_full_name_with_one_more_word_follows_its_parts():
    copy = copy_of(people(lambda first, last: {"full_name": f"{last} {first} Quentin"}))
    for row in copy:
        last, first, more = row["full_name"].split()
        assert (last, first) == (row["last_name"], row["first_name"])
        assert more != "Quentin"


def test_a_name_that_ends_in_a_patronymic_is_read_surname_first():
    men = [
        (last, first, "Петрович", "М")
        for last in ("Соколов", "Воронин")
        for first in ("Андрей", "Михаил", "Виктор")
    ]
    women = [
        (last, first, "Ильинична", "Ж")
        for last in ("Орлова", "Лебедева")
        for first in ("Марина", "Татьяна", "Галина")
    ]
    whole = [{"ФИО": " ".join(each[:3]), "Пол": each[3]} for each in men + women]
    parts = [{"Фамилия": last, "Имя": first, "Пол": gender} for last, first, _, gender in men + women]
    mask({"whole.csv": table(whole), "parts.csv": table(parts)})
    assert [(*row["ФИО"].split()[:2], row["Пол"]) for row in rows("out/whole.csv")] == [
        tuple(row.values()) for row in rows("out/parts.csv")
    ]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Dear Mr ", "Dear "),
        ("DEAR MRS. ", "DEAR "),
        ("Dear Mr and Mrs ", "Dear "),
        ("Guten Tag Frau Dr. ", "Guten Tag Dr. "),
        ("Hola señora ", "Hola "),
        ("We miss ", "We miss "),
    ],
)
def test_a_title_that_tells_a_gender_goes_with_the_name_after_it(before, after):
    copy = copy_of(people(lambda first, last: {"salutation": before + last}))
    assert column(copy, "salutation") == [after + row["last_name"] for row in copy]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_counter_with_one_number_among_blanks_raises_no_warning():
    records = staff(lambda salary, chance: {"union_id": chance.choice(["1", ""])})
    assert [each["union_id"] for each in copy_of(records)] == [each["union_id"] for each in records]
