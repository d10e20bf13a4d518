"""Tables as other programs write them, through `scan`, `mask` and `convert`."""

import json
from pathlib import Path

import pytest

import catalog_pipeline
from catalog_pipeline.formats.csv import reader
from catalog_pipeline.model.errors import InputError
from catalog_pipeline_tests.support import copies, fields, mask, places_holding, rows, scan

HEADER, *BODY = LINES = ["id,surname,site,fee", "1,Zwetschke,00417,2.5", "2,Quaxl,00418,7.25"]
CLEAN = "\n".join([*LINES, ""])
EVENTS = [
    {"id": 1, "surname": "Zwetschke", "site": "00417", "fee": 2.5},
    {"id": 2, "surname": "Quaxl", "site": "00418", "fee": 7.25},
]
RULE = "+----+-----------+-------+------+"
ITEMS = "sku,qty,price\n" + "".join(f"A{at},{at},1.5\n" for at in range(150))
WORDS = "fruit,taste\n" + "".join(f"plum {at},sweet\n" for at in range(150))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lines(*texts):
    return "\n".join([*texts, ""])


def parted(line, between, around=""):
    return around + between.join(line.split(",")) + around


def convert(name="t.csv", **read):
    outcome = catalog_pipeline.convert(Path("in", name), "out.jsonl", read=read)
    return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()], outcome


def types(outcome):
    found = fields(outcome["datasets"][0])
    return {path: field["type"] for path, field in found.items() if not path.startswith("#")}


def with_settings(project, text, **read):
    project.configure({"datasets": {"t": {"read": read}}})
    project.write({"t.csv": text})
    return catalog_pipeline.scan(project.input, config=project.file)


EXPORTS = {
    "unicode.txt": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "commas.txt": CLEAN,
    "formulas.csv": CLEAN.replace("00417", '="00417"').replace("Quaxl", '="Quaxl"'),
    "psql.csv": lines(parted(HEADER, " | ", " "), RULE[1:-1], *(parted(x, " | ") for x in BODY), "(2 rows)"),
    "mysql.csv": lines(RULE, parted(HEADER, "|", "|"), RULE, *(parted(x, "|", "|") for x in BODY), RULE),
    "sqlplus.csv": lines(
        *(x for row in BODY for x in ("", HEADER, "--,---,---,---", row)), "2 rows selected."
    ),
    "joined.csv": lines("sep=,", "Fees", HEADER, BODY[0], "\ufeffsep=,", "Fees", HEADER, BODY[1]),
    "requoted.csv": lines(HEADER, BODY[0], parted(HEADER.upper(), '","', '"'), BODY[1]),
    "marks.csv": lines(HEADER, BODY[0], "\ufeff" + BODY[1]),
    "units.csv": lines(HEADER, ",,,[EUR]", *BODY),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_reads_as_the_clean_file(name):
    outcome = mask({name: EXPORTS[name]})
    assert (outcome["problems"], outcome["datasets"][0]["rows"], copies("out")) == ([], 2, [name])
    assert types(outcome).items() >= {"id": "integer", "site": "string", "fee": "decimal"}.items()
    assert places_holding("Zwetschke", "out") == places_holding("Quaxl", "out") == []
    assert places_holding("00417", "out") == [f"out/{name}"]
    events, _ = convert(name)
    assert [{key: value for key, value in each.items() if value is not None} for each in events] == EVENTS


def test_a_formula_keeps_its_form_and_gets_the_mask_of_its_value():
    mask({"a.csv": "ssn,n\n036228714,1\n", "b.csv": 'ssn,n\n="036228714",1\n'})
    assert rows("out/b.csv")[0]["ssn"] == f'="{rows("out/a.csv")[0]["ssn"]}"'


def test_prose_is_no_table():
    outcome = mask({"letter.txt": "Dear Ivo Brandl,\nthanks, and see you soon.\nUna\n"})
    assert [each["format"] for each in outcome["datasets"]] == ["text"]


def test_row_names_of_r():
    scan({"t.csv": '"surname" "fee"\n"1" "Quaxl" 3\n"2" "Zwetschke" 4\n'})
    assert convert(delimiter="space")[0][0] == {"column1": 1, "surname": "Quaxl", "fee": 3}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{ITEMS}\nsurname,dob,phone\nQuaxl,1998-07-04,5550187\n", "line 153: a second table"),
        (f"{ITEMS}surname,dob\nQuaxl,1998-07-04\n", "line 152: a second table"),
        (f"{ITEMS}\nwer,wann,wo\nQuaxl,1998-07-04,Graz\n", "line 153: a second table"),
        (f"{ITEMS}surname;dob\nQuaxl;1998-07-04\n", "line 152: a second table"),
        (f"{WORDS}Surname,City\nQuaxl,Graz\n", "line 152: a second table"),
        (f"{WORDS}Customer,City\nMaria Schmidt,Graz\n", "line 152: a second table"),
        (f"{ITEMS}id,salary,zip\n7,91000,10115\n", "line 152: a second table"),
        ("id,age,login\n1,30,okoro\n2,quaxl\n3,40,wit\n", "line 3: .* shifted"),
        ("plan,surname\nfree,Okoro\nsurname,plan\nQuaxl,free\n", "line 3: a second table"),
        (f"{CLEAN}Quaxl,00419,3\n{BODY[0]}\n", "line 4: .* shifted"),
        ("id,note,surname,fee\n1,a,Okoro,3\n2,Quaxl,4\n3,b,Wit,5\n", "line 3: .* shifted"),
        (lines(*(f'"{line}"' for line in LINES)), "one quoted cell.*`delimiter`"),
        (CLEAN.replace(",", "   "), "separated by spaces; set `delimiter`"),
        (
            "surname,town\nZoë,Köln\nMüller,Liège\nQuaxl,Zürich\n".encode() + b"Jos\xe9,x\n",
            "line 5: .*`encoding`",
        ),
    ],
    ids=range(14),
)
def test_a_file_whose_values_would_be_missed_is_refused_alike(text, message):
    (problem,) = mask({"t.csv": text})["problems"]
    with pytest.raises(InputError, match=message) as error:
        convert()
    assert (problem["message"], copies("out")) == (str(error.value), [])
    assert "Quaxl" not in problem["message"]


def test_a_second_table_past_the_sample_and_the_first_block(monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_BYTES", 100_000)
    outcome = mask({"t.csv": ITEMS + "B,1,1.5\n" * 60_000 + "surname,dob,plan\nQuaxl,1998-07-04,free\n"})
    assert (outcome["problems"][0]["message"][:27], copies("out")) == ("line 60152: a second table ", [])


def test_doubted_rows_can_be_trusted(project):
    text = "job,tool\nbaker,oven\ndriver,phone\ncook,pan\n"
    assert "`trust_rows`" in scan({"t.csv": text})["problems"][0]["message"]
    assert with_settings(project, text, trust_rows=True)["datasets"][0]["rows"] == 3
    assert len(convert(trust_rows="true")[0]) == 3


@pytest.mark.parametrize(
    "text",
    [
        "field,meaning\nemail,Email address\nname,Full name\ncity,Town\n",
        "who,job,age\nIvo,Manager,pending\nUna,Cook,7\nEli,Baker,9\n",
        "who,job,age\nUna,Cook,7\nIvo,Manager,pending\nEli,Baker,9\n",
        "who,job,age\nUna,Cook,7\nIvo,Cook\nEli,Baker,9\n",
        "area,role\nLegal,Counsel\nOffice,Manager\nSales,Director\n",
        "team,channel,topic\nSales,chat,bug\nBilling,email,account\nSales,chat,bug\n",
        "key,en,de\nsave,Save,Sichern\ncity,City,Stadt\nquit,Quit,Ende\n",
        "metric,value\nstatus,active\nload,3\ndepth,7\n",
        "region,sales\n(none),(blank)\nNorth,3\nSouth,7\n",
        "item,size,note\nbolt,7,ok\nnut,XL\npin,12a\n",
        "ID of customer\n1\n2\n3\n",
        "sex,age\nM,-\nF,7\nM,9\n",
        "who,size,age\nUna,M,7\n\nIvo,L,\n\nEli,S,9\n",
    ],
)
def test_odd_records_stay_records(text):
    outcome = scan({"t.csv": text})
    assert (outcome["problems"], outcome["datasets"][0]["rows"]) == ([], 3)


ANSWERS = ["100,1998-07-04,Zwetschke", "80,1999-01-02,Quaxl"]
QUESTIONS = "Progress,What is your date of birth?,What is your surname?"


@pytest.mark.parametrize(
    "header",
    [
        [QUESTIONS],
        ["Progress,Q1,Q2", QUESTIONS],
        ["Progress,Q1,Q2", "Progress,Birthday,Surname", ",".join(['"{""ImportId"":""QID""}"'] * 3)],
        ["Progress,About you,", ",Date of birth,Last name"],
        [",a,a", ",dob,surname", "id,,"],
    ],
)
def test_the_rows_of_a_header_all_name_the_columns(header):
    (dataset,) = mask({"t.csv": lines(*header, *ANSWERS)})["datasets"]
    found = [field["classification"] for field in dataset["fields"]]
    assert (found[:3], dataset["rows"]) == ([None, "DATE_OF_BIRTH", "LAST_NAME"], 2)
    assert Path("out/t.csv").read_text().startswith(lines(*header))
    assert places_holding("Quaxl", "out") == places_holding("1999-01-02", "out") == []
    assert list(convert()[0][0].values()) == [100, "1998-07-04", "Zwetschke"]
    assert len(convert(header_rows=1, trust_rows=True)[0]) == len(header) + 1


@pytest.mark.parametrize("title", ["Inhaber:,Zwetschke", "surname,plan\nZwetschke,free"])
def test_a_labelled_value_above_the_table(title):
    mask({"t.csv": f"{title}\n\n{ITEMS}"})
    assert (places_holding("Zwetschke", "out"), copies("out")) == ([], ["t.csv"])


def test_surnames_as_headers():
    outcome = mask({"t.csv": "week,Schmidt,Zwetschke,Garcia,Müller\n1,3,4,5,6\n"})
    assert list(types(outcome)) == ["week", "column2", "column3", "column4", "column5"]
    assert (places_holding("Zwetschke", "out"), copies("out")) == ([], ["t.csv"])
    with pytest.raises(InputError, match="set `header`"):
        convert()
    assert convert(header=True)[0] == [{"week": 1, "Schmidt": 3, "Zwetschke": 4, "Garcia": 5, "Müller": 6}]


@pytest.mark.parametrize(
    "header",
    [
        "Year,Austria,Jordan,Georgia",
        "Day,Apples,Pears,Plums",
        "Year,Paris,Florence,Sofia",
        "Id,English,French,German",
    ],
)
def test_other_capitalised_headers_are_names_of_columns(header):
    assert list(types(scan({"t.csv": f"{header}\n1,3,4,5\n"}))) == header.split(",")


def test_a_first_person_who_comes_again_is_data_beside_labels():
    outcome = mask({"t.csv": "Maria Garcia,Teacher,School\nMaria Garcia,Nurse,Clinic\nJohn Smith,Cook,Inn\n"})
    assert (outcome["datasets"][0]["rows"], len(convert()[0])) == (3, 3)


def test_rare_names_and_phones_in_a_kept_column():
    strays, kept = (
        ["Maria Schmidt", "+43 664 1234567", "(212) 555-0187"],
        ["Spare Part", "+12.5", "N +49.123456 8.12345"],
    )
    mask({"t.csv": lines("ref,n", *(f"{ref},1" for ref in [*strays, *kept, *["X2"] * 60]))})
    found = [row["ref"] for row in rows("out/t.csv")]
    assert (set(found) & set(strays), found[3:6]) == (set(), kept)


def test_one_dirty_cell_leaves_a_small_column_its_type():
    outcome = scan({"t.csv": lines("id,fee", *(f"{at},{at}.5" for at in range(9)), "9,#DIV/0!")})
    assert types(outcome)["fee"] == "decimal"
    assert convert()[0][-1]["fee"] == "#DIV/0!"


def test_convert_keeps_padding_unless_it_is_the_files_style():
    scan({"t.csv": 'code,n\n ab , 3\n "c" ,4\n', "styled.csv": "code , n\nab   , 3\n"})
    assert convert()[0] == [{"code": " ab ", "n": 3}, {"code": "c", "n": 4}]
    assert convert(trim=True)[0][0] == convert("styled.csv")[0][0] == {"code": "ab", "n": 3}


def test_a_space_after_each_separator_is_no_part_of_a_value():
    scan({"t.csv": lines(HEADER, *(parted(row, ", ") for row in BODY))})
    assert convert()[0] == EVENTS


@pytest.mark.parametrize(
    "text",
    [
        "day;fee;qty\n23.07.1988;1.234,50;1,5\n04.07.1988;3,10;12\n",
        'day,fee,qty\n07/23/1988,"1,234.50",1.5\n07/04/1988,3.10,12\n',
    ],
)
def test_values_that_settle_their_spelling_convert_as_the_clean_file(text):
    scan({"t.csv": text, "clean.csv": "day,fee,qty\n1988-07-23,1234.50,1.5\n1988-07-04,3.10,12\n"})
    events, outcome = convert()
    assert (events, outcome["warnings"]) == (convert("clean.csv")[0], [])


def test_a_comma_in_a_quoted_cell_may_divide_a_list():
    scan({"t.csv": 'id,picks\n1,"1,2"\n2,"3,4"\n'})
    assert convert()[0][0]["picks"] == "1,2"


@pytest.mark.parametrize("gap", ["", "\n"])
def test_convert_loses_no_total(gap):
    scan({"t.csv": f"{CLEAN}{gap}Total,,,9.75\n"})
    events, outcome = convert()
    assert (events, outcome["rejected"]) == (EVENTS, 1)
    assert "9.75" in Path(outcome["dead_letters"]).read_text()
    assert convert(footer_rows=1)[1]["rejected"] == 0
    assert convert(footer_rows=0)[0][-1] == {"id": "Total", "surname": None, "site": None, "fee": 9.75}


def test_a_sparse_last_record_is_no_footer():
    assert scan({"t.csv": f"{CLEAN}\n3,,,\n"})["datasets"][0]["rows"] == 3


def test_settings_settle_spellings(project):
    text = "day;qty;fee;site\n04/07/2026;1.705;1.200,50;00417\n05/07/2026;12;3,10;00418\n"
    for warnings in (scan({"t.csv": text})["warnings"], convert()[1]["warnings"]):
        assert "`day_first`" in str(warnings)
        assert "`decimal_comma`" in str(warnings)
    events, outcome = convert(day_first=True, decimal_comma=True)
    assert events[0] == {"day": "2026-07-04", "qty": 1705, "fee": 1200.5, "site": "00417"}
    settled = with_settings(project, text, day_first=True, decimal_comma=True)
    assert (outcome["warnings"], settled["warnings"], types(settled)["qty"]) == ([], [], "integer")
    assert fields(settled["datasets"][0])["day"]["metrics"]["min"] == "2026-07-04"


def test_a_late_row_of_too_many_cells():
    (problem,) = mask({"t.csv": ITEMS + "B,1,1.5\n" * 9000 + "C" + ",1" * 10_000 + "\n"})["problems"]
    assert problem["message"] == "line 9152: the row has more than 10,000 columns"
