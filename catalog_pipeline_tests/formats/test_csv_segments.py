"""HL7 v2, X12 and EDIFACT are never read as tables, and tables that resemble them are read."""

import csv
import gzip
import io
import textwrap

import pytest

import catalog_pipeline
from catalog_pipeline.model.errors import InputError
from catalog_pipeline_tests.support import PEOPLE, copies, mask, places_holding, scan, write

PID = "PID|1||7701||Quenzith^Ivo||19880704|M|||11 Alder Lane^^Graz\r"
VISIT = f"EVN|A01|20260301\r{PID}PV1|1|I|W2^14\r"
HL7 = f"MSH|^~\\&|LAB|NORTH|EHR|SOUTH|20260301||ADT^A01|1|P|2.5\r{VISIT}"
ISA = "ISA*00*          *00*          *ZZ*NORTH          *ZZ*SOUTH          *260301*0630*^*00501*1*0*P*:~"
MEMBER = "NM1*IL*1*QUENZITH*IVO****MI*A88100~N3*11 ALDER LANE~DMG*D8*19880704*M~"
ORDER = "ST*850*0001~BEG*00*SA*4417**20260301~N1*ST*IVO QUENZITH~N3*11 ALDER LANE~PO1*1*4*EA~SE*6*0001~"
PARTY = "BGM+220+4417+9'DTM+137:20260301:102'NAD+BY+++Ivo Quenzith+11 Alder Lane+Graz'UNT+5+1'"
EDIFACT = f"UNB+UNOC:3+NORTH+SOUTH+260301:0630+1'UNH+1+ORDERS:D:96A:UN'{PARTY}UNZ+1+1'"
MESSAGES = {
    "HL7 v2": {
        "cr.csv": HL7 * 3,
        "lf.csv": HL7.replace("\r", "\n") * 3,
        "crlf.psv": HL7.replace("\r", "\r\n"),
        "mllp.csv": f"\v{HL7}\x1c\r" * 3,
        "batch.tsv": f"FHS|^~\\&\rBHS|^~\\&\r{HL7}BTS|1\rFTS|1\r",
        "marked.tab": HL7.encode("utf-8-sig"),
        "titled.csv": f"Admissions, March\n\n{HL7}",
        "logged.txt": f"06:30:01 received {HL7}" * 3,
        "delimiters.csv": HL7.translate(str.maketrans("|^~\\&", "#$%@!")),
        "commas.csv": HL7.replace("|", ","),
        "quoted.csv": "".join(f'"{segment}"\r\n' for segment in HL7.splitlines()),
        "packed.csv.gz": gzip.compress(HL7.encode()),
        "wide.csv": HL7.encode("utf-16"),
        "headless.txt": VISIT * 3,
        "patients.txt": PID * 5,
        "long.csv": HL7 * 9000,
    },
    "X12": {
        "line.txt": ISA + MEMBER,
        "lines.csv": (ISA + MEMBER).replace("~", "~\r\n"),
        "bare.csv": MEMBER.replace("~", "\n") * 3,
        "order.csv": ORDER,
        "orders.txt": ORDER.replace("~", "~\n") * 3,
        "titled.txt": f"Orders, March\n{ORDER}\n",
        "pipes.psv": ORDER.replace("*", "|").replace("~", "\n") * 3,
        "controls.csv": ORDER.replace("*", "\x1d").replace("~", "\x1c"),
        "wrapped.csv": textwrap.fill(ORDER * 9, 80),
    },
    "EDIFACT": {
        "advised.txt": f"UNA:+.? '{EDIFACT}",
        "line.csv": EDIFACT,
        "lines.csv": EDIFACT.replace("'", "'\n"),
        "delimiters.csv": "UNA>|.? ~" + EDIFACT.translate(str.maketrans(":+'", ">|~")),
        "bare.txt": PARTY * 3,
    },
}
TABLES = {
    "hormones.psv": "MSH|ACTH|TSH\n12|30|2\n14|28|3\n",
    "savings.csv": "ISA,GS,ST\n00,1,2\n03,4,5\n",
    "unions.csv": "UNA,UNB,UNH\n1,2,3\n",
    "units.csv": "MSH,(%),(+/-)\n1,2,3\n",
    "sizes.csv": "size\nST*12\nAB*3\nXL*4\nZZ*9\n",
    "stars.csv": "code,size\nN1*,3*4\nN3*,5*6\nREF*,7*8\n",
    "glossary.psv": "tag|meaning\nMSH|header\nPID|patient\nPV1|visit\nOBX|result\n",
    "countries.txt": "PER|PE|604\nCOM|KM|174\nAUT|AT|40\n",
    "airports.csv": "Airports\n\ncode,runways\nISA,1\nPER,2\nGS,3\n",
}


@pytest.mark.parametrize("standard", MESSAGES)
def test_messages_are_refused_by_name(standard):
    report = mask(MESSAGES[standard])
    named = {each["file"] for each in report["problems"] if f"holds {standard} messages" in each["message"]}
    assert named == set(MESSAGES[standard])
    assert report["datasets"] == copies("out") == []
    assert "quenzith" not in str(report).lower()


@pytest.mark.parametrize("read", [{}, {"delimiter": "|", "header": False, "skip_rows": 1}])
def test_messages_are_not_converted(read, tmp_path):
    with pytest.raises(InputError, match="holds HL7 v2 messages"):
        catalog_pipeline.convert(write("in", {"feed.txt": HL7}) / "feed.txt", "out.jsonl", read=read)
    assert not (tmp_path / "out.jsonl").exists()


def test_tables_that_resemble_messages_are_read():
    report = scan(TABLES)
    assert (report["problems"], len(report["datasets"])) == ([], len(TABLES))


@pytest.mark.parametrize(
    "message", [HL7, HL7.replace("\r", "\n").strip(), ISA + MEMBER, ORDER, EDIFACT], ids=range(5)
)
@pytest.mark.parametrize("every", [1, 40], ids=["all", "rare"])
def test_messages_in_the_cells_of_a_table_are_masked(message, every):
    rows = [(n, "ok" if n % every else message) for n in range(80)]
    csv.writer(text := io.StringIO()).writerows([("id", "payload"), *rows])
    assert mask({"queue.csv": text.getvalue()})["problems"] == []
    assert copies("out") == ["queue.csv"]
    assert not [secret for secret in ("Quenzith", "Alder Lane", "19880704") if places_holding(secret, "out")]


SEGMENTS = [
    "NK1|1|Quenzith^Ola|SPO",
    "IN1|1|PLAN|7701|||Quenzith^Ivo||19880704",
    "ZPI|1|Quenzith",
    "DTM+329:19880704",
    "DOC+P+X19880704'",
    "N3*11 Alder Lane~",
    "DMG*D8*19880704*M",
]


def staged(cells):
    return "id,payload\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells))


def test_a_lone_segment_is_a_stray_and_a_column_of_segments_is_masked_whole(tmp_path):
    files = {
        f"{name}.csv": staged(["ok"] * 40 + [each]) for name, each in zip("abcdefg", SEGMENTS, strict=True)
    }
    files |= {f"all_{name}.csv": staged([each] * 40) for name, each in zip("abcdefg", SEGMENTS, strict=True)}
    files["staging.csv"] = staged([*SEGMENTS, "XYZ|Quenzith", "continued Quenzith"] * 9)
    codes = staged(["ST*12", "TAX+VAT", "AB|12|C", "N1*"] * 9)
    assert mask(files | {"codes.csv": codes})["problems"] == []
    assert not [secret for secret in ("Quenzith", "Alder Lane", "19880704") if places_holding(secret, "out")]
    assert (tmp_path / "out/a.csv").read_text().count(",ok") == 40
    assert (tmp_path / "out/codes.csv").read_text() == codes


@pytest.mark.parametrize("name", ["feed.txt", "feed.csv"])
def test_an_earlier_copy_is_withdrawn(project, name):
    project.run({name: PEOPLE})
    assert copies(project.masked) == [name]
    [problem] = project.crawl({name: ISA + MEMBER})["problems"]
    assert "X12" in problem["message"]
    project.mask()
    assert copies(project.masked) == []
