"""Reads the start of a CSV file to find its encoding and the layout of its table."""

import re
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.csv import forms
from catalog_pipeline.formats.csv.encoding import Encoding
from catalog_pipeline.formats.csv.header import IsPersonal
from catalog_pipeline.formats.csv.layout import Layout, find_layout
from catalog_pipeline.formats.csv.rows import Rows
from catalog_pipeline.formats.csv.settings import CsvSettings
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.memo import MEMO
from catalog_pipeline.model.segments import HL7_V2, segment_standard

HEAD_BYTES = 1 << 20  # the table must start within this many bytes
QUOTE_ADVICE = "mend the quotes, or set `quote` (`none` if cells are never quoted) or `escape`"
_NOT_TEXT = "the file is not text in a known encoding; if it is a table, set `encoding`"
_SAMPLE_BYTES = 64 << 10
_CONTROL = re.compile(rb"[\x00\x02-\x08\x0e-\x19]")


class SegmentsError(InputError):
    def __init__(self, standard: str) -> None:
        self.has_reader = standard == HL7_V2
        advice = (
            "if they have MSH segments, name the file `.hl7` to scan or mask it"
            if self.has_reader
            else "export the fields that you need as a table"
        )
        super().__init__(
            f"the file holds {standard} messages, which are not read as a table, since personal values "
            f"would be missed; {advice}"
        )


class Head(NamedTuple):
    encoding: Encoding
    layout: Layout

    def guesses(self, settings: CsvSettings) -> list[str]:
        """Return a warning for each guess that may be wrong, naming the setting that overrides it."""
        encoding, layout = self
        guesses = {
            f"the text is read as {encoding.known}; set `encoding` if that is wrong": (
                settings.encoding is None and not (encoding.known or "utf-8").startswith("utf")
            ),
            f"the table starts on line {layout.lines_above + 1}, and what is above it is read as a title; "
            "set `skip_rows` if that is wrong": layout.titles and settings.skip_rows is None,
            f"the header is read as {1 + len(layout.subheaders)} rows, and its lower ones as units or "
            "questions; set `header_rows` if that is wrong": layout.subheaders and not settings.header_rows,
            "the first row could be a person, so it is read as data; set `header` to say what it is": (
                layout.doubtful
            ),
            "header cells that are personal values are read as data, not as names": layout.personal,
        }
        return [text for text, applies in guesses.items() if applies]


def read_head(
    opener: Opener,
    settings: CsvSettings,
    is_personal: IsPersonal,
    any_cells: bool = False,
    notes: bool = False,
) -> Head:
    """Detect a file's encoding and layout. With `any_cells`, only its first line must look like text.

    With `notes`, a small file that holds no table is read as titles.
    """
    with opener() as source:
        head = source.read(HEAD_BYTES)
    complete = len(head) < HEAD_BYTES
    encoding = Encoding(opener, head, settings.encoding)
    text = head[len(encoding.mark) :].decode(encoding.of(head), "replace").encode() + b"\n" * complete
    if len(text) > _SAMPLE_BYTES:
        return Head(encoding, _layout(text, complete, settings, is_personal, any_cells, notes))
    # Each pass of a run reads a small file's head again, and that costs more than the rest of the file.
    key = sha256(ascii((settings, complete, any_cells, notes)).encode() + text).digest()
    layout, answers = MEMO.get(key) or (None, dict[str, bool]())
    if layout is None or any(is_personal(cell) != answer for cell, answer in answers.items()):
        asked: dict[str, bool] = {}

        def ask(cell: str) -> bool:
            return asked.setdefault(cell, is_personal(cell))

        layout = _layout(text, complete, settings, ask, any_cells, notes)
        MEMO.put(key, (layout, asked))
    return Head(encoding, layout)


def _layout(
    text: bytes, complete: bool, settings: CsvSettings, is_personal: IsPersonal, any_cells: bool, notes: bool
) -> Layout:
    if complete and not text.strip(b",;| \t\r\n"):
        raise InputError("the file is empty")
    if standard := segment_standard(text):
        raise SegmentsError(standard)
    start = text[:_SAMPLE_BYTES].rstrip(b"\0\n")
    first = start.partition(b"\n")[0] if any_cells else start
    if settings.encoding is None and _is_binary(start) and _is_binary(first):
        raise InputError(_NOT_TEXT)
    many_lines = max(start.count(b"\n"), start.count(b"\r")) > 100 + (settings.skip_rows or 0)
    for sample in (text[:_SAMPLE_BYTES], text) if many_lines else (text,):
        if layout := find_layout(sample, settings, is_personal):
            if settings.header is not None:
                return layout
            rows = Rows(sample[: forms.MOST_BYTES], layout.dialect, layout.header_start)
            if settings.skip_rows is None and (lines := forms.lines_of_form(layout, rows)):
                return find_layout(sample, replace(settings, skip_rows=lines), is_personal) or layout
            return forms.relaid(layout, rows, notes) if len(text) < forms.MOST_BYTES else layout
    raise InputError(_why_no_row(text, complete, settings))


def holds_table(opener: Opener) -> bool:
    """Return whether a file is plainly a table. Commas count only with a header, as prose has them too."""
    try:
        layout = read_head(opener, CsvSettings.parse({}), lambda _: False).layout
    except InputError as error:
        if error.transient or (isinstance(error, SegmentsError) and not error.has_reader):
            raise
        return False
    return layout.regular and (layout.header is not None or layout.dialect.delimiter != ",")


def _is_binary(text: bytes) -> bool:
    return len(_CONTROL.findall(text)) > len(text) / 50 + (b"\n" in text)


def _why_no_row(text: bytes, complete: bool, settings: CsvSettings) -> str:
    if not complete:
        return (
            f"no row ends in the first {HEAD_BYTES >> 20} MiB: a line is longer, or a quote is never closed"
        )
    if settings.skip_rows:
        return "no complete row is left below the lines that `skip_rows` skips"
    if (quote := text.find(b'"')) >= 0:
        return f"line {len(text[: quote + 1].splitlines())}: a quote is never closed; {QUOTE_ADVICE}"
    return "the file is empty"
