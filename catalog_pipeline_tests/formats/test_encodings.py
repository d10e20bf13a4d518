"""Text is read right wherever its first accent comes, and a copy keeps its encoding."""

import gzip
import json
from functools import partial
from itertools import product
from pathlib import Path

import pytest

import catalog_pipeline
from catalog_pipeline.crawl import crawler
from catalog_pipeline.formats import helper_processes
from catalog_pipeline.formats.csv import reader
from catalog_pipeline.formats.csv.reader import CsvReader
from catalog_pipeline_tests.formats.tables import open_reader, rewrite
from catalog_pipeline_tests.single_threaded import call_with_helpers
from catalog_pipeline_tests.support import mask, scan, write

HEADER = "sku,item,last_name\r\n"
PLAIN = f"7,{'Plain cup ' * 30}with lid,Brandl\r\n" * 4500  # about 1.4 MiB
LATE = f"{HEADER}{PLAIN}8,Crème dish,Müller\r\n"


def converted(name, data):
    catalog_pipeline.convert(write("in", {name: data}) / name, "out.jsonl")
    return [json.loads(line) for line in Path("out.jsonl").read_bytes().splitlines()]


@pytest.mark.parametrize(
    ("encoding", "item"),
    [
        *(("cp1252", item) for item in ("Crème dish", "£5", "naïve", "São Paulo", "“x”", "µg", "Café")),
        ("cp1250", "Błękitna żyrafa z Łodzi"),
        ("cp1251", "Чашка с блюдцем"),
        ("cp1255", "כוס תה גדולה"),
        ("cp932", "おおきな湯のみ"),
        ("utf-8", "é"),
    ],
)
@pytest.mark.parametrize("rows", [0, 4500], ids=["early", "late"])
def test_the_first_accent_may_come_anywhere(encoding, item, rows):
    text = "sku\x01item\n" + f"7\x01{'Plain cup ' * 30}\n" * rows + f"8\x01{item}"
    assert converted("items.csv", text.encode(encoding))[-1] == {"sku": 8, "item": item}


WESTERN = [
    *("Sac à dos/Boîte à outils", "Sac à dos", "à emporter", "Œuf à la coque", "ÉTÉ À PARIS"),
    *("Qualità extra/Novità", "Novità", "È pronto", "più già così", "Età/Città/Nazionalità"),
    *("Tromsø/Bodø", "Tromsø", "København/Helsingør/Køge", "Ærø", "Malmö/Västerås", "Jyväskylä"),
    *("¿Qué año?/España", "Ñandú", "Coração/Informações", "Açaí", "Größe/Müller/Straße"),
    *("Þingvellir/Ísafjörður/Garðabær", "Því miður", "£", "5 €", "20°", "½ ¼ ¾", "Ø 12 mm", "nº 5", "m²"),
]
OTHERS = {
    "cp1250": ["Příliš žluťoučký kůň", "Wałęsa/Dąbrowski/Wiśniewski", "Győr/Hódmezővásárhely/tűzoltó"],
    "cp1251": ["Москва", "Иванов/Петров", "Київ/Львів"],
    "cp1253": ["Αθήνα/Θεσσαλονίκη"],
    "cp1255": ["ירושלים/חיפה"],
    "cp1257": ["Rīga/Liepāja/Jēkabpils"],
    "cp932": ["東京都/大阪府"],
    "cp949": ["서울특별시/부산"],
    "cp950": ["這是一個茶杯"],
    "gb18030": ["北京市/上海市/大号茶杯©"],
}


@pytest.mark.parametrize(("plain", "times"), [(1, 1), (1, 100), (4500, 1)], ids=["few", "many", "late"])
def test_each_language_is_read_in_its_code_page(plain, times):
    misread = []
    for encoding, texts in {"cp1252": WESTERN, **OTHERS}.items():
        for text in texts[:: 6 if plain > 1 else 1]:  # a late file is large, so a few will do
            items = ["Plain cup " * 30 + "with lid"] * plain + text.split("/") * times
            data = "sku,item\n" + "".join(f"{n},{item}\n" for n, item in enumerate(items))
            chunks = open_reader(CsvReader, data.encode(encoding)).chunks()
            if [item for chunk in chunks for item in chunk.column(("item",)).to_pylist()] != items:
                misread.append(text)
    assert misread == []


@pytest.mark.parametrize("encoding", OTHERS)
def test_a_few_words_are_not_drowned_by_wide_rows_of_ascii(encoding):
    items = OTHERS[encoding][0].split("/")
    wide = " ".join(map("".join, product("bcdfglmnprst", "aeiou", "nrst")))
    data = "note,item\n" + "".join(f"{wide},{item}\n" for item in items)
    assert [row["item"] for row in converted("items.csv", data.encode(encoding))] == items


def test_a_late_guess_is_told():
    report = scan({"items.csv": LATE.encode("cp1252")}, full=True)
    assert (report["problems"], report["datasets"][0]["rows"]) == ([], 4501)
    assert "read as cp1252" in report["warnings"][0]["message"]


@pytest.mark.parametrize("processes", [1, 3])
@pytest.mark.slow
def test_files_that_differ_in_encoding_get_the_same_masks(processes, monkeypatch):
    monkeypatch.setattr(crawler, "SHARED_BYTES", 0)
    monkeypatch.setattr(helper_processes, "PROCESSES", processes)
    monkeypatch.setattr(reader, "BLOCK_BYTES", 200_000)
    text = LATE + PLAIN
    files = {"items_1.csv": text.encode(), "items_2.csv": text.encode("cp1252")}
    run = partial(call_with_helpers, mask) if processes > 1 else mask
    report = run(files | {"items_3.csv.gz": gzip.compress(text.encode("cp1252"))})
    assert (report["problems"], len(report["datasets"])) == ([], 1)
    copy = Path("out/items_1.csv").read_bytes().decode()
    assert "8,Crème dish," in copy
    assert "Müller" not in copy
    assert Path("out/items_2.csv").read_bytes() == copy.encode("cp1252")
    assert gzip.decompress(Path("out/items_3.csv.gz").read_bytes()) == copy.encode("cp1252")


@pytest.mark.parametrize(
    ("text", "encoding"), [(LATE, "cp1252"), (HEADER + PLAIN, "utf-8")], ids=["late", "none"]
)
def test_a_mask_with_an_accent_may_come_before_the_files_first(text, encoding, monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_BYTES", 200_000)
    copy = rewrite(open_reader(CsvReader, text.encode(encoding)), {"last_name": "Zoë"})
    assert copy == text.replace("Brandl", "Zoë").replace("Müller", "Zoë").encode(encoding)


@pytest.mark.parametrize(
    ("encoding", "item"),
    [("utf-8", "湯のみ"), ("cp932", "山田さんの大きな湯のみです。"), ("utf-16", "湯のみ🙂")],
)
@pytest.mark.parametrize("shift", [0, 1])
def test_a_sample_may_end_inside_a_character(encoding, item, shift):
    text = f"sku,item\n1{'0' * shift},x\n" + f"7,{item * 200}\n" * 800
    assert converted("items.csv", text.encode(encoding))[-1]["item"] == item * 200


@pytest.mark.parametrize(
    ("declared", "encoding", "item"),
    [
        ("windows-1252", "cp1252", "Crème €"),
        ("ISO-8859-2", "iso8859-2", "Łódź"),
        ("Shift_JIS", "shift_jis", "湯のみ \\~"),
        ("utf-16", "utf-8", "Crème"),
        (None, "utf-8", "Crème +AOk-"),
        (None, "utf-16-be", "Crème"),
    ],
)
def test_xml_whose_first_accent_comes_late(declared, encoding, item):
    declaration = f'<?xml version="1.0" encoding="{declared}"?>' if declared else ""
    rows = "".join(f"<row><item>{each}</item></row>" for each in ["cup +AOk- " * 999] * 120 + [item])
    assert converted("items.xml", f"{declaration}<rows>{rows}</rows>".encode(encoding))[-1] == {"item": item}
