"""Formats of other packages, found through the metadata of real distributions."""

import io
import json
import sys
import textwrap
from datetime import date
from pathlib import Path
from urllib.parse import parse_qsl

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import catalog_pipeline
from catalog_pipeline import ConfigError, Format, InputError, convert
from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.registry import built_in, codec_class, reader_class
from catalog_pipeline_tests.support import PEOPLE, copies, fields, mask, rows, run_command, scan, write

SITE = Path(__file__).parent / "site"
MEMBERS = "id=1;email=ivo%40example.org;plan=free\nid=2;email=una%40example.org;plan=plus\nid=3;plan=free\n"
# A format of nested records, whose functions close their streams as `io.TextIOWrapper` does.
NESTED = """
    import io, json
    from catalog_pipeline import Format

    def read(stream):
        yield from map(json.loads, io.TextIOWrapper(stream))

    def write(records, stream):
        with io.TextIOWrapper(stream) as text:
            text.writelines(json.dumps(record) + "\\n" for record in records)

    FORMAT = Format("nested", [".nested"], read=read, write=write)
"""


@pytest.fixture(autouse=True)
def _pairs():
    sys.path.append(str(SITE))


@pytest.fixture
def install(tmp_path):
    """Return a function that installs a module, whose `FORMAT` is an entry point of its name."""
    names = []

    def install(name, code):
        names.append(name)
        files = {
            f"{name}.py": textwrap.dedent(code),
            f"{name}-1.0.dist-info/METADATA": f"Name: {name}\nVersion: 1.0\n",
            f"{name}-1.0.dist-info/entry_points.txt": f"[catalog_pipeline.formats]\n{name} = {name}:FORMAT\n",
        }
        sys.path.append(str(write(tmp_path / name, files)))

    yield install
    for name in names:
        sys.modules.pop(name, None)


def pairs(path, separator=";"):
    return [dict(parse_qsl(line, separator=separator)) for line in Path(path).read_text().splitlines()]


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_it_is_scanned():
    (dataset,) = scan({"members.pairs": MEMBERS})["datasets"]
    assert (dataset["format"], list(fields(dataset))) == ("pairs", ["id", "email", "plan"])
    assert [path for path, field in fields(dataset).items() if field["pii"]] == ["email"]


def test_it_is_masked_as_a_built_in_format_is():
    mask({"members.pairs": MEMBERS, "people.csv": PEOPLE})
    first, second = (row["email"] for row in rows("out/people.csv"))
    assert first != "ivo@example.org"
    assert pairs("out/members.pairs") == [
        {"id": "1", "email": first, "plan": "free"},
        {"id": "2", "email": second, "plan": "plus"},
        {"id": "3", "plan": "free"},
    ]


def test_masks_keep_the_types_and_the_nesting(install):
    install("nested_format", NESTED)
    records = [
        {"n": n, "active": True, "contacts": [{"email": f"ivo{n}@example.org", "phone": 4915112345600 + n}]}
        for n in range(5000)
    ]
    mask({"people.nested": "".join(json.dumps(record) + "\n" for record in records)})
    for old, new in zip(records, lines("out/people.nested"), strict=True):
        (before,), (after,) = old.pop("contacts"), new.pop("contacts")
        assert new == old
        assert all(type(after[key]) is type(before[key]) and after[key] != before[key] for key in before)


def test_its_chunks_number_their_rows():
    reader = reader_class("pairs")(lambda: io.BytesIO(b"a=1\nb=2\na=3\n"), ReadOptions(lambda _: False))
    (chunk,) = reader.chunks()
    assert chunk.rows(("a",)).records.tolist() == [0, 2]


def test_it_is_converted_both_ways_with_its_types(capsys):
    table = pa.table(
        {"n": [1, None], "share": [0.1, 2.0], "day": [date(2026, 3, 1), None], "note": ["a;b=c\n", "007"]}
    )
    pq.write_table(table, "in.parquet")
    assert run_command(capsys, "convert", "in.parquet", "mid.pairs.gz").code == 0
    assert run_command(capsys, "convert", "mid.pairs.gz", "out.parquet").code == 0
    assert pq.read_table("out.parquet").to_pylist() == table.to_pylist()


def test_it_is_converted_without_a_schema():
    write(".", {"in.dat": MEMBERS})
    convert("in.dat", "out.csv", from_format="pairs", where="plan = 'plus'")
    assert rows("out.csv") == [{"id": "2", "email": "una@example.org", "plan": "plus"}]


def test_a_value_that_the_format_would_change_is_refused():
    pq.write_table(pa.table({"id": [1, 2], "photo": [None, b"secret"]}), "in.parquet")
    with pytest.raises(InputError, match=r"event 2.*photo") as caught:
        convert("in.parquet", "out.pairs")
    assert "secret" not in str(caught.value)
    assert not Path("out.pairs").exists()


def test_its_settings_are_taken_from_the_command_line(capsys):
    write(".", {"in.pairs": MEMBERS.replace(";", "|")})
    assert run_command(capsys, "convert", "in.pairs", "out.pairs", "--read", "separator=|").code == 0
    assert pairs("out.pairs", "|") == pairs("in.pairs", "|")
    result = run_command(capsys, "convert", "in.pairs", "out.csv", "--read", "seperator=|")
    assert (result.code, "did you mean 'separator'" in result.err) == (2, True)


def test_its_settings_and_its_name_are_taken_from_the_configuration(project):
    project.configure({"suffixes": {".dat": "pairs"}, "datasets": {"*": {"read": {"separator": "|"}}}})
    project.run({"members.dat": MEMBERS.replace(";", "|"), "people.csv": PEOPLE})
    (copy,) = project.masked.rglob("members.dat")
    assert [record["plan"] for record in pairs(copy, "|")] == ["free", "plus", "free"]
    assert "ivo" not in copy.read_text()


@pytest.mark.parametrize(
    ("read", "message"),
    [
        ({"separator": 5}, "`separator` setting must be text"),
        ({"seperator": "|"}, "did you mean 'separator'"),
    ],
)
def test_wrong_settings_are_refused(project, read, message):
    project.configure({"datasets": {"*": {"read": read}}})
    with pytest.raises(ConfigError, match=message):
        _ = project.workspace.config


def test_it_has_a_column_in_the_matrix(capsys):
    matrix = run_command(capsys, "formats", "--json").json
    assert (matrix["int64"]["pairs"], matrix["record"]["pairs"]) == ("yes", "no")


def test_a_broken_file_is_reported_without_its_values(install):
    install("nested_format", NESTED.replace("json.loads", "int"))
    report = mask({"a.pairs": "id=1\nivo@example.org\n", "b.nested": "ivo@example.org\n", "c.csv": PEOPLE})
    assert "line 2 is not a list of key=value" in str(report)
    assert "the nested format cannot read the file: ValueError" in str(report)
    assert "ivo@" not in str(report)
    assert copies("out") == ["c.csv"]


def test_a_writer_that_stops_early_leaves_no_file(install):
    install("nested_format", NESTED.replace("in records", "in [next(records)]"))
    write(".", {"in.csv": PEOPLE})
    with pytest.raises(InputError, match="did not write all"):
        convert("in.csv", "out.nested")
    assert not Path("out.nested").exists()


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import a_missing_library", "No module named 'a_missing_library'"),
        ("FORMAT = 5", "it is not a catalog_pipeline.Format"),
        (NESTED.replace('"nested",', '"csv",'), "the format csv has the name or suffix csv too"),
        (NESTED.replace(".nested", ".tsv"), "the format csv has the name or suffix tsv too"),
        (NESTED.replace(".nested", ".proto"), ".proto is the suffix of a schema"),
        (NESTED.replace("=write", "=write, settings={'header': str}"), "`header` of another type"),
    ],
    ids=["import", "object", "name", "suffix", "schema", "setting"],
)
def test_an_unusable_entry_point_is_named_and_stops_no_other_format(install, code, cause):
    install("faulty", code)
    report = scan({"a.nested": "{}", "members.pairs": MEMBERS, "people.csv": PEOPLE})
    assert {dataset["format"] for dataset in report["datasets"]} == {"pairs", "csv"}
    assert cause in report["problems"][0]["message"]
    with pytest.raises(ConfigError, match=r"'faulty' \(faulty:FORMAT\) cannot be used"):
        convert("in/people.csv", "out", to_format="nested")


def test_two_installed_formats_that_clash_are_both_left_out(install, capsys):
    install("rival", NESTED.replace(".nested", ".pairs"))
    result = run_command(capsys, "formats", "--json")
    assert result.json["string"].keys().isdisjoint({"pairs", "nested"})
    assert result.err.count("warning:") == 2


def test_built_in_formats_import_no_installed_one(install, project):
    install("unwanted", NESTED)
    project.configure({"datasets": {"*": {"read": {"header": True}}}})
    project.run({"people.csv": PEOPLE})
    convert(project.input / "people.csv", "out.jsonl", read={"header": True})
    assert "unwanted" not in sys.modules


def test_a_change_in_its_code_has_its_files_read_again(install, project):
    install("first_version", NESTED)
    project.crawl({"people.nested": '{"plan": "free"}'})
    sys.path.remove(str(Path("first_version").resolve()))
    install("second_version", NESTED.replace("json.loads", "lambda line: json.loads(line.upper())"))
    project.crawl()
    assert ("PLAN",) in project.datasets()["people"].fields


def test_it_has_an_op_in_dagster(install, project):
    install("nested_format", NESTED.replace('"nested",', '"config",'))  # Dagster reserves this word.
    project.write({"members.pairs": MEMBERS})
    job = catalog_pipeline.build_definitions(project.file).resolve_job_def("discovery")
    result = job.execute_in_process()
    steps = [event.step_key.rpartition("__")[2] for event in result.get_step_success_events()]
    assert [step for step in steps if step.startswith("read_")] == ["read_pairs"]


@pytest.mark.parametrize(
    "wrong", [{"name": "A b"}, {"suffixes": ".abc"}, {"write": None}, {"settings": {"level": float}}]
)
def test_a_wrong_declaration_is_refused(wrong):
    with pytest.raises(ConfigError):
        Format(**{"name": "abc", "suffixes": [".abc"], "read": iter, "write": print, **wrong})


@pytest.mark.parametrize(
    "format", [each for each in built_in() if each.codec], ids=lambda format: format.name
)
def test_a_built_in_format_agrees_with_its_codec(format):
    codec = codec_class(format.name)
    assert codec.needs_schema == format.needs_schema
    assert format.default_for in (None, codec.language)
