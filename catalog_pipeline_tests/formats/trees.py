"""Runs a tree-shaped format's reader over bytes in memory."""

import io
from dataclasses import replace

import pyarrow as pa

from catalog_pipeline.detect.lexicon import SCREEN
from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.model.paths import show_path

PEOPLE = {"Ivo Brandl", "Una Brandl"}
OPTIONS = ReadOptions(is_personal=PEOPLE.__contains__, screen=SCREEN)


def reader(kind, data, **options):
    return kind(lambda: io.BytesIO(data), replace(OPTIONS, **options))


def probe(kind, *files, **options):
    return kind.probe([lambda data=data: io.BytesIO(data) for data in files], replace(OPTIONS, **options))


def columns(*chunks):
    """Every leaf's values, by shown path."""
    found = {}
    for chunk in chunks:
        for path in chunk.leaves():
            found.setdefault(show_path(path), []).extend(chunk.column(path).to_pylist())
    return found


def read(kind, data, **options):
    return columns(*reader(kind, data, **options).chunks())


def mask(chunk, masks):
    """`masks` gives each shown path its new text, or a function of the old."""
    news = {}
    for path in chunk.leaves():
        if (new := masks.get(show_path(path))) is not None:
            olds = chunk.column(path).to_pylist()
            texts = [(None if old is None else new(old)) if callable(new) else new for old in olds]
            news[path] = pa.array(texts, pa.string())
    chunk.replace(news)
    return chunk


def rewrite(kind, data, masks, **options):
    source, out = reader(kind, data, **options), io.BytesIO()
    source.write((mask(chunk, masks) for chunk in source.chunks()), out)
    return out.getvalue()
