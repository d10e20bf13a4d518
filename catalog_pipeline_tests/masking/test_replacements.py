"""A full scan reports what masking replaces, and each surface shows how much every mechanism replaced."""

import base64
import json
from pathlib import Path

import pytest

from catalog_pipeline.crawl.connectors.files import FileConnector
from catalog_pipeline.formats.csv import reader as csv_reader
from catalog_pipeline.web.console.renderer import dataset_link
from catalog_pipeline_tests.support import KEY, fields, run_command, scan, write
from catalog_pipeline_tests.web.console import parsed, sign_in, words
from catalog_pipeline_tests.web.serving import serving

FIRST = ("Thaddeus", "Priya", "Ottoline", "Kwabena", "Ilse", "Marisol", "Anselm", "Yevgenia")
LAST = ("Oyelaran", "Raghunathan", "Brandvold", "Quiambao", "Szczepan", "Villalobos", "Thorsby", "Okonjo")
NAMES = list(zip(FIRST, LAST, strict=True))
ROWS = 1200  # a full scan's sample holds a thousand values of each field


def table(header, lines):
    return "\n".join([header, *lines]) + "\n"


def packed(text):
    return base64.b64encode(text.encode()).decode()


def members():
    return table(
        "id,first_name,last_name,x_ref_17,photo,notes,profile",
        (
            f"{n},{first},{last},QX{n * 7919 % 1000:03}-{n * 104729 % 10007:05}K,img/{last.lower()}.png,"
            f"She called us today and asked if we could send it again before week {n},"
            + packed(json.dumps({"email": f"member{n}@example.org", "theme": "dark"}))
            for n, (first, last) in enumerate(NAMES, 1)
        ),
    )


def parcels():
    """Nothing personal shows before the last rows."""
    lines = [f"{n},shelf-{n % 7},bay-{n % 5},step-{n % 50},box-{n % 3},none,red" for n in range(ROWS)]
    lines += [f"{ROWS + n},shelf-1,bay-1,ok,box-1,sender{n}@example.org,red" for n in range(30)]
    lines += [
        f"900,shelf-Raghunathan,ask.me@example.org,ok,{packed('for Thaddeus Oyelaran, by hand')},none,red",
        "901,shelf-1,bay-1,/track?surname=Pellingham&x=1,box-1,none,red",
    ]
    return table("id,shelf,bay,state,box,extra,colour", lines)


FILES = {"members.csv": members(), "parcels.csv": parcels()}


@pytest.fixture
def small_sample(project, monkeypatch):
    monkeypatch.setattr(csv_reader, "BLOCK_BYTES", 2000)
    project.configure({"sample_rows": 100})
    project.write(FILES)
    return project


def by_name(entries, key):
    return {entry[key].rpartition("/")[2]: entry for entry in entries}


def receipts(folder):
    found = (json.loads(path.read_text()) for path in Path(folder, "_receipts").rglob("*.json"))
    return by_name((each for each in found if "fields" in each), "dataset")


def test_a_full_scan_agrees_with_the_receipts(small_sample, key):
    project = small_sample
    scanned = by_name(project.command("scan", project.input, "--full", "--json").json["datasets"], "id")
    masked = project.command("mask", project.input, "--out", "out", "--json").json
    assert receipts("out").keys() == scanned.keys() == FILES.keys()
    for name, receipt in receipts("out").items():
        assert receipt["fields"].keys() == fields(scanned[name]).keys()
        for path, field in fields(scanned[name]).items():
            done, told = receipt["fields"][path], field["properties"]
            assert field["pii"] == (done["treatment"]["action"] == "mask"), path
            assert told.get("strays", False) == bool(done["strays"]), path
            assert told.get("stray_kinds", []) == done["stray_kinds"], path
            assert told.get("known_values", []) == done["known_kinds"], path

    for datasets in (scanned, by_name(masked["datasets"], "id")):
        found = fields(datasets["parcels.csv"])
        assert found["extra"]["classification"] == "EMAIL"
        assert found["shelf"]["properties"]["known_values"] == ["LAST_NAME"]
        assert found["box"]["properties"]["known_values"]
        assert found["bay"]["properties"]["stray_kinds"] == ["EMAIL"]
        assert found["state"]["properties"]["strays"]
        assert [
            path for path, field in found.items() if "min" in field["metrics"] or "values" in field["metrics"]
        ] == ["id", "colour"]


def test_only_a_full_scan_tells_what_lies_past_the_sample(small_sample):
    sampled, full = (small_sample.command("scan", small_sample.input, *more).out for more in ([], ["--full"]))
    assert "holds strays of EMAIL" not in sampled
    lines = {line.split()[0]: line for line in full.splitlines() if line.strip()}
    assert "holds known values of LAST_NAME" in lines["shelf"]
    assert "holds strays of EMAIL" in lines["bay"]
    assert "Raghunathan" not in full


def test_a_full_scan_hides_a_name_that_only_a_late_row_makes_known(small_sample):
    guests = [f"{n},{FIRST[n % 8]},{LAST[n % 8]}" for n in range(ROWS)] + ["999,Ingeborg,Zwolinska"]
    small_sample.write({"guests.csv": table("id,first_name,last_name", guests), "zwolinska.csv": "n\n1\n"})
    assert "zwolinska" not in small_sample.command("scan", small_sample.input, "--full", "--json").out.lower()


@pytest.mark.parametrize(
    ("last", "found", "is_read_again"),
    [
        ("7,free", {}, False),
        ("4111111111111111,free", {"visits": "strays"}, True),
        ("7,Oyelaran", {"plan": "known_values"}, True),
    ],
)
def test_a_full_scan_reads_figures_and_keywords_only_once(monkeypatch, last, found, is_read_again):
    monkeypatch.setattr(csv_reader, "BLOCK_BYTES", 100_000)
    reads, read = [], FileConnector.read
    monkeypatch.setattr(FileConnector, "read", lambda *given: reads.append(given) or read(*given))
    lines = [f"{10_000_000 + n},{LAST[n % 8]},{n % 30},free" for n in range(25_000)]
    report = scan(
        {"t.csv": table("id,last_name,visits,plan", [*lines, f"10025000,Okonjo,{last}"])}, full=True
    )
    told = {path: field["properties"] for path, field in fields(report["datasets"][0]).items()}
    assert {
        path: name for path in told for name in ("strays", "known_values") if told[path].get(name)
    } == found
    assert (len(reads) > 2) == is_read_again  # its head for the sample, and then all of it


def test_a_source_that_is_measured_in_full_is_judged_in_full(small_sample, key):
    small_sample.configure({"sample_rows": 100, "full": True})
    for _ in range(2):
        copies = by_name(small_sample.run()["copies"], "dataset")
        assert copies["parcels.csv"]["replaced"]["extra"].keys() == {"past_sample"}
    assert copies["parcels.csv"]["written"] == 0


def test_each_mechanism_is_counted_apart(small_sample, key):
    answers = [
        f"{n},{label},{value}"
        for n in range(8)
        for label, value in (("email", f"person{n}@example.org"), ("theme", "dark"))
    ]
    copies = by_name(
        small_sample.run({"settings.csv": table("user_id,meta_key,meta_value", answers)})["copies"], "dataset"
    )
    assert copies["members.csv"]["replaced"] == {
        "first_name": {"field": 8},
        "last_name": {"field": 8},
        "x_ref_17": {"person_id": 8},
        "photo": {"known": 8},
        "notes": {"prose": 8},
        "profile.email": {"opened": 8},
    }
    assert copies["parcels.csv"]["replaced"].pop("box").items() >= {("known", 1), ("encoded", 1)}
    assert copies["parcels.csv"]["replaced"] == {
        "shelf": {"known": 1},
        "bay": {"strays": 1},
        "state": {"strays": 1},
        "extra": {"past_sample": ROWS + 32},
    }
    assert copies["settings.csv"]["replaced"] == {"meta_value.email": {"label": 8}}


def test_mask_prints_the_counts_and_does_not_warn_of_known_values(capsys, monkeypatch):
    monkeypatch.setenv("CATALOG_PIPELINE_MASK_KEY", KEY)
    result = run_command(capsys, "mask", write("in", {"members.csv": members()}), "--out", "out")
    assert (
        "16 in personal fields, 8 in codes of people, 8 in prose, 8 in opened cells, 8 with known values"
        in result.out
    )
    assert (result.code, result.err) == (0, "")


def test_the_preview_of_a_path_shows_what_the_sample_holds(capsys):
    folder = write("in", {"members.csv": members()})
    [plan] = run_command(capsys, "mask", folder, "--preview", "--json").json["plans"]
    assert (fields(plan)["photo"]["known_values"], fields(plan)["photo"]["replaced"]) == (["LAST_NAME"], None)
    assert fields(plan)["notes"]["mechanism"] == "prose"
    assert "known LAST_NAME" in run_command(capsys, "mask", folder, "--preview").out


def test_the_preview_the_api_and_the_console_show_the_last_masking(project, key):
    project.crawl({"members.csv": members()})
    assert "Replaced" not in project.command("preview").out
    [copy] = project.mask()["copies"]
    [plan] = project.command("preview", "--json").json["plans"]
    assert {each["path"]: each["replaced"] for each in plan["fields"] if each["replaced"]} == copy["replaced"]
    assert "8 with known values" in project.command("preview").out

    with serving(project) as server:
        page = parsed(sign_in(server).get(dataset_link(copy["dataset"])))
        answer = server.client().get("/api/v1/dataset/details", params={"id": copy["dataset"]}).json()
    assert answer["copies"][0]["replaced"] == copy["replaced"]
    assert "8 with known values" in words(page.xpath("//tr[.//*[@title='photo']]")[0])
    assert "In personal fields16" in words(page.xpath("//section[.//h2='Values replaced']")[0])
