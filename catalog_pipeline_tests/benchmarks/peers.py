"""What a user would run instead: `python peers.py NAME IN OUT`. Each imports only what it needs."""

import sys
from pathlib import Path

PERSONAL = ("first_name", "last_name", "email", "phone", "ssn", "card_number")


def hash_columns(source, target):
    """A keyed hash of each personal column: quick, but the values are of no use in a test."""
    import duckdb

    hashes = ", ".join(f"sha256('secret' || {name}) AS {name}" for name in PERSONAL)
    table = "read_csv($source, all_varchar = true)" if source.endswith(".csv") else "query_table($source)"
    paths = {"source": source, "target": target}
    duckdb.execute(f"COPY (SELECT * REPLACE ({hashes}) FROM {table}) TO $target", paths)


def summarize(source, target):
    """Each column's type, extremes, mean, quartiles, nulls and estimated distinct count."""
    import duckdb

    Path(target).write_text(repr(duckdb.execute("SUMMARIZE FROM query_table(?)", [source]).fetchall()))


def convert(source, target):
    import duckdb

    paths = {"source": source, "target": target}
    duckdb.execute("COPY (FROM query_table($source)) TO $target (FORMAT parquet)", paths)


def rewrite_avro(source, target):
    import fastavro

    with Path(source).open("rb") as stream, Path(target).open("wb") as out:
        records = fastavro.reader(stream)
        fastavro.writer(out, records.writer_schema, records)


def rewrite_xml(source, target):
    from lxml import etree

    with etree.xmlfile(target) as out, out.element("customers"):
        for _, record in etree.iterparse(source, tag="customer"):
            out.write(record)
            record.clear()
            while record.getprevious() is not None:
                del record.getparent()[0]


if __name__ == "__main__":
    name, *paths = sys.argv[1:]
    every = (hash_columns, summarize, convert, rewrite_avro, rewrite_xml)
    {peer.__name__: peer for peer in every}[name](*paths)
