"""Data to serve, and short ways to read it back."""

import io
import random

import pyarrow as pa
import pyarrow.parquet as pq

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.sources.files.http.volume import HttpVolume
from catalog_pipeline.sources.files.location import Location
from catalog_pipeline.sources.files.paths import path_of
from catalog_pipeline.sources.files.sites import Settings
from catalog_pipeline.workspace.config.http import HttpConfig

NOISE = random.Random(1).randbytes(1_000_000)


def site(url, **keys):
    volume = HttpVolume(url, HttpConfig(**keys).settings("http"))
    return volume, volume.root


def opened(url, **keys):
    """The one file that the URL and the keys stand for."""
    volume, root = site(url, **keys)
    return volume.open(volume.file_at(root))


def read(url, **keys):
    with opened(url, **keys) as stream:
        return stream.read()


def tree(url, **keys):
    """Each file's bytes, by its relative path."""
    location = Location(path_of(url, Settings(http=lambda: HttpConfig(**keys).settings("http"))))
    files, problems = location.list()
    if problems:
        raise InputError(problems[0].message)
    return {file.path: (location.folder / file.path).read_bytes() for file in files}


def parquet(rows, group):
    chance = random.Random(2)
    table = {
        "email": [f"user{row}@example.org" for row in range(rows)],
        **{f"reading_{column}": [chance.random() for _ in range(rows)] for column in "abc"},
    }
    pq.write_table(pa.table(table), out := io.BytesIO(), row_group_size=group)
    return out.getvalue()
