"""Workbooks for tests, as openpyxl, XlsxWriter and LibreOffice write them."""

import base64
import io
import shutil
import subprocess
import zipfile
from datetime import date
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter

HEADER = ["customer_id", "first_name", "last_name", "email", "birth_date", "salary", "plan", "items"]
FIRST_NAMES = ["Thaddeus", "Ingrid", "Casimir", "Oriana", "Leopold", "Marisol"]
SURNAMES = [start + end for start in ("Vodz", "Krent", "Oblam", "Zarv") for end in ("ell", "uri", "ansk")]
PEOPLE = [
    [
        100 + n,
        FIRST_NAMES[n % 6],
        surname,
        f"{FIRST_NAMES[n % 6]}.{surname}@post.test".lower(),
        date(1961 + 3 * n, 1 + n, 3 + 2 * n),
        41_237 + 3_119 * n,
        ("basic", "plus")[n % 2],
        1 + n % 5,
    ]
    for n, surname in enumerate(SURNAMES)
]
STRANGER = "Quenzith"  # in no cell
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def by_openpyxl(sheets, change=lambda book: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(out := io.BytesIO())
    return out.getvalue()


def crowded(date_1904=False):
    """A workbook that names people in every place that XlsxWriter can write."""
    book = xlsxwriter.Workbook(out := io.BytesIO(), {"in_memory": True, "date_1904": date_1904})
    book.set_properties({"author": f"Una {STRANGER}", "title": f"For {SURNAMES[0]}"})
    book.set_custom_property("Checked by", STRANGER)
    bold, day = book.add_format({"bold": True}), book.add_format({"num_format": "d mmm yyyy"})
    sheet = book.add_worksheet("Customers")
    sheet.merge_range("A1:D1", f"Customer list\nmade by Una {STRANGER}", bold)
    sheet.set_column("B:J", 16)
    sheet.set_column("D:D", 30, None, {"hidden": True})
    sheet.set_row(5, options={"hidden": True})
    sheet.freeze_panes(3, 0)
    for n, person in enumerate(PEOPLE, 4):
        sheet.write_row(n - 1, 0, person)
        sheet.write_datetime(n - 1, 4, person[4], day)
        sheet.write_formula(n - 1, 8, f'=B{n}&" "&C{n}', None, f"{person[1]} {person[2]}")
        sheet.write_formula(n - 1, 9, f"=H{n}*2", None, person[7] * 2)
    sheet.write_rich_string("C5", bold, SURNAMES[1][:3], SURNAMES[1][3:])
    sheet.write_rich_string("G4", bold, "ba", "sic")
    sheet.write_url("D4", f"mailto:{PEOPLE[0][3]}", string=PEOPLE[0][3], tip=STRANGER)
    names = [{"header": name} for name in (*HEADER, "full_name", "double")]
    sheet.add_table(2, 0, len(PEOPLE) + 2, 9, {"name": f"{STRANGER}_list", "columns": names})
    sheet.write_comment("B4", f"ask {STRANGER}", {"author": SURNAMES[2]})
    sheet.set_header(f"&LBy Una {STRANGER}&RPage &P")
    sheet.insert_textbox("L2", f"Call {STRANGER}")
    sheet.insert_image("L9", "x.png", {"image_data": io.BytesIO(PIXEL), "description": STRANGER})
    rule = {"validate": "list", "source": [*SURNAMES[:2], STRANGER], "input_message": f"Ask {STRANGER}"}
    sheet.data_validation("C4:C15", rule)
    sheet.data_validation("G4:G15", {"validate": "list", "source": ["basic", "plus"]})
    red = book.add_format({"bg_color": "#FFC7CE", "num_format": f'0 "{STRANGER}"'})
    sheet.conditional_format(
        "C4:C15", {"type": "text", "criteria": "containing", "value": SURNAMES[3], "format": red}
    )
    sheet.conditional_format("F4:F15", {"type": "data_bar", "data_bar_2010": True})
    book.define_name(f"{STRANGER}_rate", "=Customers!$H$4")
    book.define_name("Boss", f'="{SURNAMES[4]}"')

    own = book.add_worksheet(f"{FIRST_NAMES[0]} {SURNAMES[0]}")
    own.hide()
    for n, row in enumerate([HEADER[:4], *(person[:4] for person in PEOPLE)]):
        own.write_row(n, 0, row)
    own.autofilter("A1:D13")
    own.filter_column_list("C", SURNAMES[:2])

    summary = book.add_worksheet("Summary")
    summary.write_row("B2", ["measure", "value"], bold)
    measures = {
        "count": (f'=COUNTIF(Customers!C4:C15,"{SURNAMES[5]}")', 1),
        "maximum": (f"=MAX({STRANGER}_list[salary])", PEOPLE[-1][5]),
        "rate": (f"={STRANGER}_rate*3", 3),
        "rows": (f"=COUNTA('{own.name}'!A:A)", 13),
        "plus": (f'=COUNTIF(Customers!G4:G15,"plus")+COUNTIF(Customers!C4:C15,"{STRANGER}")', 6),
    }
    for n, (name, (formula, result)) in enumerate(measures.items(), 2):
        summary.write(n, 1, name)
        summary.write_formula(n, 2, formula, None, result)
    chart = book.add_chart({"type": "column"})
    chart.add_series(
        {"categories": "=Customers!$C$4:$C$15", "values": "=Customers!$F$4:$F$15", "name": STRANGER}
    )
    chart.set_title({"name": f"Salary by {STRANGER}"})
    summary.insert_chart("B10", chart)
    book.close()
    return out.getvalue()


def parts(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def packed(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def edited(data, part, old, new):
    files = parts(data)
    assert old.encode() in files[part]
    return packed(files | {part: files[part].replace(old.encode(), new.encode(), 1)})


def left_in(path, *values):
    """The values that a part of the workbook holds, or is named for."""
    files = parts(Path(path).read_bytes())
    everything = (" ".join(files) + b"".join(files.values()).decode(errors="ignore")).lower()
    return [value for value in values if str(value).lower() in everything]


def saved_by_libreoffice(path, folder):
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    profile = f"-env:UserInstallation={Path('profile').absolute().as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", folder, path]
    subprocess.run(command, check=True, capture_output=True, timeout=300)
    return Path(folder, Path(path).name)
