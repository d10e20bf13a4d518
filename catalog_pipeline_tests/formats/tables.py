"""Reads and rewrites tables that are held in memory."""

import io

import pyarrow as pa

from catalog_pipeline.detect.lexicon import SCREEN
from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.model.paths import show_path


def options(chunk_records=None, **settings):
    return ReadOptions(lambda text: "@" in text, settings, chunk_records=chunk_records, screen=SCREEN)


def open_reader(reader_class, data, **settings):
    return reader_class(lambda: io.BytesIO(data), options(**settings))


def columns_of(chunks):
    found = {}
    for chunk in chunks:
        for path in chunk.leaves():
            found.setdefault(show_path(path), []).extend(chunk.column(path).to_pylist())
    return found


def change(chunk, changes):
    """`changes` gives each shown path a function from old text to new, or one text for every value."""
    columns = {}
    for path in chunk.leaves():
        if (new := changes.get(show_path(path))) is not None:
            old = chunk.column(path).to_pylist()
            texts = [text if text is None else new(text) if callable(new) else new for text in old]
            columns[path] = pa.array(texts, pa.string())
    chunk.replace(columns)
    return chunk


def rewrite(reader, changes):
    out = io.BytesIO()
    reader.write((change(chunk, changes) for chunk in reader.chunks()), out)
    return out.getvalue()
