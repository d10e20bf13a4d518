import csv
import io
import random
from functools import cache
from unittest.mock import patch

import duckdb
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.formats.csv import blocks
from catalog_pipeline.formats.csv import reader as csv_format
from catalog_pipeline.formats.csv.reader import CsvReader
from catalog_pipeline.formats.shared_notes import SharedNotes
from catalog_pipeline.model.errors import ChangedError, InputError
from catalog_pipeline_tests.formats.tables import columns_of, open_reader, options, rewrite

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=80)


def copy_of(text, changes, encoding="utf-8", **options):
    return rewrite(open_reader(CsvReader, text.encode(encoding), **options), changes).decode(encoding)


def test_only_replaced_cells_change():
    text = '\ufeffsep=;\nBy Ivo;;\r\nid;name;fee\r\n00417; "Ivo" ;3.10\n\n2;  Una\r3;;1\n4\n5;"";"x"'
    assert copy_of(text, {"name": "Eli", "#document.title": "a;b"}) == (
        '\ufeffsep=;\n"a;b";;\r\nid;name;fee\r\n00417; "Eli" ;3.10\n\n2;  Eli\r3;;1\n4\n5;"Eli";"x"'
    )


@pytest.mark.parametrize(
    ("new", "cell"), [("a,b", '"a,b"'), ('5"', '"5"""'), ("", '""'), (" a", '" a"'), ("a\nb", '"a\nb"')]
)
def test_quotes_are_added_where_needed(new, cell):
    assert copy_of('name\nIvo\n"Una"\n', {"name": new}) == f"name\n{cell}\n{cell}\n"


def test_backslash_style_is_kept():
    assert copy_of('id,name\n1,"a \\"b\\""\n', {"name": 'c"\\'}) == 'id,name\n1,"c\\"\\\\"\n'


def test_without_quotes_new_text_cannot_add_cells():
    assert copy_of("id,name\n1,Ivo\n", {"name": "a,b\n"}, quote="none") == "id,name\n1,a_b_\n"


def test_a_letter_that_the_encoding_lacks_becomes_another_of_its_kind():
    assert copy_of("name,city\nIvo,Besançon\n", {"name": "Zoëł"}, "cp1252") == "name,city\nZoëš,Besançon\n"
    with pytest.raises(InputError, match="a character that the file's encoding, cp1252, lacks"):
        copy_of("name,city\nIvo,Besançon\n", {"name": "Zoë山"}, "cp1252")


def test_text_for_a_cell_that_a_short_row_lacks_is_dropped():
    reader, out = open_reader(CsvReader, b"id,name\n1\n2,\n3,Ivo\n"), io.BytesIO()
    (chunk,) = reader.chunks()
    chunk.replace({("name",): pa.array(["skipped", "a", "b", None])[1:]})
    reader.write(iter([chunk]), out)
    assert out.getvalue() == b"id,name\n1\n2,b\n3,Ivo\n"


def test_duckdb_reads_the_copy(tmp_path):
    path = tmp_path / "copy.csv"
    path.write_text(copy_of('id,name\n007,Ivo\n8,"Una"\n9,\n', {"name": 'a,"b"\nc'}))
    rows = duckdb.read_csv(str(path), all_varchar=True).fetchall()
    assert rows == [("007", 'a,"b"\nc'), ("8", 'a,"b"\nc'), ("9", None)]


@pytest.mark.parametrize("delimiter", ",\t|")
def test_a_mark_that_stands_only_in_quoted_cells_is_no_delimiter(delimiter):
    text = 'By Z\nid,name,note\r\n0,Ivo,";\r;1"\r\n1,Una,";\r;1"\r\n'.replace(",", delimiter)
    assert copy_of(text, {"name": "Eli"}) == text.replace("Ivo", "Eli").replace("Una", "Eli")


@pytest.mark.parametrize("seed", range(80))
def test_copies_hold_the_new_values_and_the_other_old_ones(seed):
    draw = random.Random(seed)

    def cell():
        return "".join(draw.choices(',;\t"\r\n aé1', k=draw.randint(0, 6))).strip(" \t")

    rows, new = [(cell(), cell()) for _ in range(draw.choice([0, 1, 2, 3, 8, 25]))], cell()
    delimiter, quoting = draw.choice(",;\t|"), draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    encoding, chunk_records, block = (
        draw.choice(["utf-8", "utf-16"]),
        draw.randint(1, 9),
        draw.randint(2, 200),
    )
    source = io.StringIO(newline="")
    table = [["id", "name", "note"], *([str(at), f"Z{name}Z", note] for at, (name, note) in enumerate(rows))]
    csv.writer(source, delimiter=delimiter, quoting=quoting).writerows(table)
    text = f"By Z\n{source.getvalue()}\nAsk Z"
    changes = {"name": new, "#document.title": "T", "#document.footer": "F"}
    if not rows:
        text = source.getvalue()

    copy = copy_of(text, changes, encoding)
    read_back = [
        row for row in csv.reader(io.StringIO(copy, newline=""), delimiter=delimiter) if len(row) > 1
    ]
    assert read_back == [table[0], *([key, new, note] for key, _, note in table[1:])]
    assert "Z" not in copy
    with (
        patch.multiple(csv_format, BLOCK_BYTES=block, FOOTER_BYTES=70, SharedNotes=cache(SharedNotes)),
        patch.multiple(blocks, FOOTER_BYTES=70),
    ):
        assert copy_of(text, changes, encoding, chunk_records=chunk_records) == copy
        # Now with the extents known, as for a process that comes second to each block.
        assert copy_of(text, changes, encoding, chunk_records=chunk_records) == copy


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("first_accent", [0, 31, 32, 33, 59])
def test_jumping_over_known_blocks_gives_the_same_copy(tmp_path, encoding, first_accent):
    rows = (f'{at},Ivo,"Besan{"ç" if at >= first_accent else "c"}on,\n{at}"\n' for at in range(60))
    text, path = "id,name,city\n" + "".join(rows), tmp_path / "people.csv"
    path.write_bytes(text.encode(encoding))
    with (
        patch.multiple(csv_format, BLOCK_BYTES=90, FOOTER_BYTES=70, SharedNotes=cache(SharedNotes)),
        patch.multiple(blocks, FOOTER_BYTES=70),
    ):
        for _ in ("the process that notes the extents", "one that comes second"):
            reader = CsvReader(lambda: path.open("rb"), options())
            assert rewrite(reader, {"name": "Eli"}) == text.replace("Ivo", "Eli").encode(encoding)


@pytest.mark.parametrize("changed", ["", "id,name\n" + "1,Una Brandl\n" * 60], ids=["emptied", "replaced"])
def test_a_block_that_changed_after_the_jump_is_refused(tmp_path, changed):
    path = tmp_path / "people.csv"
    path.write_text("id,name\n" + "1,Ivo\n" * 60)
    with (
        patch.multiple(csv_format, BLOCK_BYTES=90, FOOTER_BYTES=70, SharedNotes=cache(SharedNotes)),
        patch.multiple(blocks, FOOTER_BYTES=70),
    ):
        reader = CsvReader(lambda: path.open("rb"), options())
        _, [first, *_] = list(reader.chunks()), list(reader.chunks())
        path.write_text(changed)
        with pytest.raises(ChangedError):
            first.column(("name",))


@settings(seeded, max_examples=250)
@given(st.text('a,"\n', max_size=150))
def test_any_mix_of_quotes_is_split_as_the_standard_library_does_or_refused(body):
    text = ",".join(f"c{at}" for at in range(12)) + "\n" + body
    stated = {"delimiter": ",", "header": True, "skip_rows": 0, "footer_rows": 0}
    try:
        found = columns_of(open_reader(CsvReader, text.encode(), **stated).chunks())
    except InputError:
        return
    rows = [[(cell or "").replace('"', "") for cell in row] for row in zip(*found.values(), strict=True)]
    expected = [
        [cell.replace('"', "") for cell in [*row, *[""] * 12][:12]] for row in csv.reader(io.StringIO(body))
    ]
    assert list(filter(any, rows)) == list(filter(any, expected))
