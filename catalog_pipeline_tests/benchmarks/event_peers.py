"""What a user would run instead of `convert`: `python event_peers.py NAME IN OUT [LEAST_BALANCE]`."""

import sys
from pathlib import Path


def fastavro(source, target, least_balance):
    import json

    import fastavro

    least = float(least_balance)
    with Path(source).open("rb") as stream, Path(target).open("w") as out:
        for record in fastavro.reader(stream):
            if record["balance"] > least:
                out.write(json.dumps(record) + "\n")


def duckdb(source, target):
    import duckdb

    paths = {"source": source, "target": target}
    duckdb.execute("COPY (FROM read_csv($source)) TO $target (FORMAT parquet)", paths)


if __name__ == "__main__":
    name, *arguments = sys.argv[1:]
    {peer.__name__: peer for peer in (fastavro, duckdb)}[name](*arguments)
