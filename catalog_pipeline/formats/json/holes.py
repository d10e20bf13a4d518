"""Takes records out of JSON text. Each leaves a hole, which the writer closes with the right commas."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, islice

from catalog_pipeline.formats.base import Selection
from catalog_pipeline.formats.json.piece import Piece
from catalog_pipeline.formats.json.text import SPACE

HOLE = b"\0"  # which no JSON text holds

_GAP = f"{SPACE},".encode()


def with_holes(piece: Piece, selection: Selection) -> Piece:
    """Return the piece with a hole in place of each row of records that is dropped."""
    if piece.is_in_record:
        is_kept = selection.flags[0] if piece.records else selection.continued
        return piece if is_kept else Piece(tail=HOLE)
    if selection.flags.all():
        return piece
    flags, runs, gap = iter(selection.flags.tolist()), [], bytearray()
    for run in piece.runs:
        rows = [list(alike) for _, alike in groupby(islice(flags, run.records))]
        for row, stretch in zip(rows, run.split(map(len, rows)), strict=True):
            gap += stretch.gap if row[0] else stretch.gap + HOLE
            if row[0]:
                runs.append(stretch._replace(gap=bytes(gap)))
                gap.clear()
    return replace(piece, runs=runs, tail=bytes(gap) + piece.tail, records=selection.records)


def closed_up(texts: Iterable[bytes]) -> Iterator[bytes]:
    """Yield a file's text without its holes. Of the gaps around a row of holes, only one stays."""
    last = gap = b""
    first_gap: bytes | None = None  # before the holes, while only holes and gaps follow
    for text in texts:
        done = []
        for number, part in enumerate(text.split(HOLE) if HOLE in text else [text]):
            if number:
                first_gap, gap = gap if first_gap is None else first_gap, b""
            rest = part.lstrip(_GAP)
            gap += part[: len(part) - len(rest)]
            if code := rest.rstrip(_GAP):
                done += [gap if first_gap is None else _joint(last, first_gap, gap, code[:1]), code]
                last, gap, first_gap = code[-1:], rest[len(code) :], None
        yield b"".join(done)
    yield gap if first_gap is None else first_gap.rstrip(b"\x1e")


def _joint(before: bytes, first_gap: bytes, last_gap: bytes, after: bytes) -> bytes:
    if before == b":":  # a lone record stood for a list of one
        return first_gap + b"[]" + last_gap
    return last_gap if after in b"]}" else first_gap
