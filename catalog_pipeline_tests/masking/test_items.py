"""Arrays, hstores, composites, documents and lists keep their shape, and each item gets its own mask."""

import ast
import csv
import io
import json
import random
import re
from pathlib import Path
from xml.etree import ElementTree

import psycopg
import pytest

from catalog_pipeline.formats.encodings.shapes import parse_shape
from catalog_pipeline_tests.support import fields, mask, rows, scan

EMAILS = [f"{name}{number}@post.test" for number in range(20) for name in ("una.brandl", "ivo.koch")]
NAMES = [f"{first} {last}" for first in ("Una", "Peter", "Maria", "John") for last in ("Brandl", "Zwetschke")]
PHONES = [f"(212) 555-01{number:02}" for number in range(40)]
SSNS = [f"123-45-67{number:02}" for number in range(1, 41)]


def table(**columns):
    text = io.StringIO()
    csv.writer(text).writerows([columns, *zip(*columns.values(), strict=True)])
    return text.getvalue()


def column(file, name):
    return [row[name] for row in rows(file)]


def in_pairs(layout, values):
    return [layout.format(*pair) for pair in zip(values, [*values[1:], values[0]], strict=True)]


def test_each_item_gets_the_mask_of_a_cell_of_its_own():
    layouts = {
        "email": (EMAILS, ["{{{},{}}}", "{}; {}", "{},{}", "['{}', '{}']", "[{}, {}]", '{{"{}; {}"}}']),
        "full_name": (NAMES, ['{{"{}",NULL,"{}"}}', "{}; {}", "{}, {}", "{}\n{}"]),
        "phone": (PHONES, ["{} | {}", "{} / {}", '[0:1][1:1]={{{{"{}"}},{{"{}"}}}}']),
        "ssn": (SSNS, ["{},{}", "{{{},{}}}"]),
    }
    files = {}
    for name, (values, own) in layouts.items():
        files[f"{name}/single.csv"] = table(**{name: values})
        files[f"{name}/mixed.csv"] = table(
            **{name: [cell for each in own for cell in in_pairs(each, values)]}
        )
    mask(files)
    for name, (_, own) in layouts.items():
        masks = column(f"out/{name}/single.csv", name)
        assert column(f"out/{name}/mixed.csv", name) == [
            cell for each in own for cell in in_pairs(each, masks)
        ]


def test_a_list_past_the_sample_keeps_its_shape(project, key):
    project.configure({"sample_rows": 100})
    project.run({"a.csv": table(email=[*EMAILS * 9, f"{EMAILS[0]}; {EMAILS[1]}", "{}"])})
    first, second, *_, both, empty = column(project.masked / "a.csv", "email")
    assert (both, empty) == (f"{first}; {second}", "{}")


def test_one_value_with_a_comma_is_not_split():
    names = ["García López, María José", "López", "Brandl, Una", "Una Brandl"]
    streets = ["1 Elm St, Graz", "1 Elm St", "Graz", "2 Oak Rd"]
    mask({"a.csv": table(full_name=names, street=streets, salary=["52,000", "52000", "1", "2"])})
    spanish, _, inverted, plain = column("out/a.csv", "full_name")
    assert spanish.count(",") == 1
    assert inverted.split(", ") == plain.split()[::-1]
    grouped, bare, *_ = column("out/a.csv", "salary")
    assert grouped.replace(",", "") == bare


def test_a_column_is_judged_by_its_items_and_keeps_its_path():
    columns = {
        "a": in_pairs("{{{},{}}}", EMAILS),
        "b": in_pairs("['{}', '{}']", NAMES * 5),
        "c": in_pairs("{}; {}", EMAILS),
        "tags": ['{red,"Deleted Scenes"}', "{blue}"] * 20,
        "matrix": ["{{1,2},{3,4}}"] * 40,
        "search": [f"'brandl':1 'visit':{number}A" for number in range(2, 42)],
    }
    found = fields(scan({"a.csv": table(**columns)})["datasets"][0])
    verdicts = {path: field["classification"] for path, field in found.items()}
    assert verdicts == dict(
        zip(columns, ["EMAIL", "FULL_NAME", "EMAIL", None, None, "FREE_TEXT"], strict=True)
    )


def test_members_are_judged_by_their_keys_or_their_values():
    people = list(zip(EMAILS, NAMES * 5, strict=True))
    layouts = {
        "attrs": '"email"=>"{0}", "tier"=>"gold", "fax"=>NULL, "name"=>"{1}"',
        "printed": "{{'email': '{0}', 'tier': 'gold', 'visits': 3, 'name': '{1}', 'fax': None}}",
        "contact": '({0},home,,"{1}",t)',
        "documents": r'{{"{{\"email\": \"{0}\", \"tier\": 1}}","{{\"name\": \"{1}\"}}"}}',
    }
    cells = {name: [layout.format(*each) for each in people] for name, layout in layouts.items()}
    mask({"a.csv": table(email=EMAILS, full_name=NAMES * 5, **cells)})
    for row in rows("out/a.csv"):
        assert row["email"] not in EMAILS
        for name, layout in layouts.items():
            assert row[name] == layout.format(row["email"], row["full_name"])


def test_only_a_key_that_a_kept_column_did_not_have_awaits_approval(project, key):
    project.run({"a.csv": table(prefs=["plain"] * 20)})
    project.run({"a.csv": table(prefs=['"tier"=>"gold"'] * 20)})
    project.run({"a.csv": table(prefs=['"tier"=>"gold", "size"=>"wide"'] * 20)})
    assert set(column(project.masked / "a.csv", "prefs")) == {'"tier"=>"gold", "size"=>"X"'}


def test_no_part_of_a_value_that_is_personal_whole_stays():
    mask(
        {
            "a.csv": table(
                email=EMAILS,
                c=[f'("{n + 1} Elm St",{7001 + 13 * n},1984-03-{n % 28 + 1:02})' for n in range(40)],
                diagnosis=[f'"{["asthma", "gout"][n % 2]}"=>"{2000 + n % 3}"' for n in range(40)],
            )
        }
    )
    pairs = list(zip(rows("in/a.csv"), rows("out/a.csv"), strict=True))
    assert all(set(old["c"].split(",")).isdisjoint(new["c"].split(",")) for old, new in pairs)
    assert any(("gout" in old["diagnosis"]) != ("gout" in new["diagnosis"]) for old, new in pairs)


@pytest.mark.parametrize("commas", [",", ", "])
def test_categories_are_drawn_item_by_item(commas):
    random.seed(1)
    illnesses = ["asthma", "diabetes", "gout", "migraine"]
    cells = [commas.join(random.sample(illnesses, random.randint(1, 3))) for _ in range(200)]
    origins = [random.choice(["Black, not Hispanic", "White, not Hispanic", "Hispanic"]) for _ in cells]
    mask({"a.csv": table(email=[f"p{n}@post.test" for n in range(200)], diagnoses=cells, ethnicity=origins)})
    drawn = column("out/a.csv", "diagnoses")
    assert drawn != cells
    assert [cell.count(",") for cell in drawn] == [cell.count(",") for cell in cells]
    assert {item for cell in drawn for item in cell.split(commas)} == set(illnesses)
    assert set(column("out/a.csv", "ethnicity")) == set(origins)


@pytest.mark.parametrize("method", ["default", "FREE_TEXT"])
def test_a_document_that_a_review_masks_whole_stays_a_document(project, key, method):
    cells = {
        "json": json.dumps({"ubrandl": ["Zwetschke", 4711, None, True], "a\n": {"b": 'say "Graz"'}}),
        "python": repr({"ubrandl": ["Zwetschke", "O'Graz", 4711]}),
        "xml": '<a b="ubrandl"><!-- Graz --><c>Zwetschke &amp; Co</c><![CDATA[4711]]></a>',
        "hstore": '"ubrandl"=>"Zwetschke", "4711"=>"Graz"',
    }
    project.crawl({"a.csv": table(**{name: [cell] for name, cell in cells.items()})})
    for name in cells:
        assert project.command("review", "set", "a", name, "--mask", method).code == 0
    project.run()
    (row,) = rows(project.masked / "a.csv")
    assert not re.search("ubrandl|Zwetschke|Graz|4711", Path(project.masked / "a.csv").read_text())
    assert type(json.loads(row["json"])) is type(ast.literal_eval(row["python"])) is dict
    assert ElementTree.fromstring(row["xml"])[0].tag == "c"
    assert re.fullmatch(r'"[^"]+"=>"[^"]+", "[^"]+"=>"[^"]+"', row["hstore"])


def test_a_list_meets_the_pattern_of_its_schema():
    patterns = {"email": r"^\S+( \S+)*$", "backup_email": "^.{1,50}$"}
    schema = {"properties": {name: {"type": "string", "pattern": each} for name, each in patterns.items()}}
    lines = (json.dumps(dict.fromkeys(patterns, cell)) for cell in in_pairs("{} {}", EMAILS))
    mask({"a.jsonl": "\n".join(lines), "a.schema.json": json.dumps({"type": "object", **schema})})
    records = list(map(json.loads, Path("out/a.jsonl").read_text().splitlines()))
    assert {record["email"].count("@") for record in records} == {2}
    assert all(re.search(each, record[name]) for record in records for name, each in patterns.items())


def test_the_bounds_of_a_masked_range_stay_in_order():
    mask(
        {"a.csv": table(salary=[f"[{low},{low + 100})" for low in range(50_000, 54_000, 100)], email=EMAILS)}
    )
    bounds = [re.fullmatch(r"\[(\d+),(\d+)\)", cell).groups() for cell in column("out/a.csv", "salary")]
    assert all(int(low) <= int(high) for low, high in bounds)
    assert column("out/a.csv", "salary") != column("in/a.csv", "salary")


def test_a_cell_that_does_not_parse_is_masked_whole():
    broken = ["{" + f"{EMAILS[0]},{EMAILS[1]}", f'{{"{EMAILS[2]}}}', f"['{EMAILS[3]}', '{EMAILS[4]}"]
    mask({"a.csv": table(email=[*in_pairs("{{{},{}}}", EMAILS), *broken])})
    assert not re.search("brandl|koch|post", Path("out/a.csv").read_text())


def test_items_are_read_and_written_as_postgresql_does(postgres):
    random.seed(2)
    pieces = [*"ab \"'\\,{}()[]=>:\n\t\xa0é森", "NULL", "null"]

    def texts(count):
        found = set()
        while len(found) < count:
            found.add("".join(random.choices(pieces, k=random.randint(1, 4))))
        return sorted(found)

    # Each type's value of four texts and a null, and the texts in a value.
    types = {
        "ARRAY[[%s::text, %s, NULL], [%s, NULL, %s]]": "unnest(%s::text[])",
        "hstore(%s, %s) || hstore(%s, %s)": "unnest(hstore_to_array(%s::hstore))",
        "ROW(%s, %s, NULL, %s, %s)::five": "unnest(avals(hstore(%s::five)))",
        "array_to_tsvector(ARRAY[%s, %s, %s, %s])": "unnest(tsvector_to_array(%s::tsvector))",
    }
    with psycopg.connect(postgres.new_database(migrated=False)) as database:
        database.execute(
            "CREATE EXTENSION hstore; CREATE TYPE five AS (a text, b text, c text, d text, e text)"
        )
        for make, read in types.items():
            for _ in range(150):
                olds, news = texts(4), texts(4)
                shape = parse_shape(database.execute(f"SELECT ({make})::text", olds).fetchone()[0])
                assert sorted(item.text for item in shape.items) == olds
                found = database.execute(f"SELECT {read}", [shape.filled(news)]).fetchall()
                assert sorted(text for (text,) in found if text is not None) == news


def test_a_password_or_note_that_looks_like_xml_is_masked_whole():
    passwords = ["<Tr0ub4dor/>", *(f"hunter{n}!" for n in range(39))]
    notes = ["<Una_Brandl>late</Una_Brandl>", *(f"Call them back about order {n}" for n in range(39))]
    mask({"a.csv": table(email=EMAILS, password=passwords, notes=notes)})
    assert not re.search("Tr0ub4dor|Brandl", Path("out/a.csv").read_text())


def test_notes_that_are_dicts_keep_none_of_their_words():
    notes = [repr({"mood": ["suicidal", "fine"][n % 2], "txt": f"seen on ward {n}"}) for n in range(40)]
    mask({"a.csv": table(email=EMAILS, notes=notes)})
    assert "suicidal" not in Path("out/a.csv").read_text()
    assert {*ast.literal_eval(column("out/a.csv", "notes")[0])} == {"mood", "txt"}
