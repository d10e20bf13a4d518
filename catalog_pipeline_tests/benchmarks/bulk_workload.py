"""Millions of customers in any format, in seconds: `python bulk_workload.py FOLDER LAYOUT ROWS`.

One block of records is encoded once, with a mark in the id, email, phone, SSN and card. A file repeats the
block with other digits for the mark, so those five columns stay distinct and no length changes.
"""

import csv
import gzip
import io
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from catalog_pipeline_tests.benchmarks import workload

BLOCK_ROWS = 10_000
MARK = "~~~~"

CBC_TYPES = {
    str: {"type": "string", "size": 80},
    int: {"type": "uint", "size": 32},
    float: {"type": "float", "size": 64},
    bool: {"type": "bool"},  # the last field, so the texts start at whole bytes
}
SCHEMA_SUFFIXES = {".pb": ".proto", ".cbc": ".cbc.json"}
PROTO_TYPES = {str: "string", int: "int64", float: "double", bool: "bool"}


def marked_customers(count):
    from stdnum import luhn

    for number, record in enumerate(workload.customers(count)):
        card = record["card_number"][:12]
        card = card[:-1] + luhn.calc_check_digit(card[:-1])
        yield record | {
            "customer_id": f"C{MARK}{number:04}",
            "email": record["email"].replace("@", f".{MARK}@"),
            "phone": record["phone"][:-4] + MARK,
            "ssn": record["ssn"][:-4] + MARK,
            "card_number": card + MARK,
        }


def marks(blocks):
    """Four digits for each block. They pass Luhn's check, and so does a valid number that they follow."""
    from stdnum import luhn

    serials = (f"{block % 999 + 1:03}" for block in range(blocks))
    return [serial + luhn.calc_check_digit(serial) for serial in serials]


def repeat(path, blocks, body, head=b"", between=b"", tail=b""):
    with gzip.open(path, "wb", compresslevel=1) if path.suffix == ".gz" else path.open("wb") as out:
        out.write(head)
        for number, mark in enumerate(marks(blocks)):
            out.write(between * bool(number) + body.replace(MARK.encode(), mark.encode()))
        out.write(tail)


def write_csv(path, records, blocks):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(record.values() for record in records)
    repeat(path, blocks, text.getvalue().encode(), head=",".join(records[0]).encode() + b"\n")


def write_jsonl(path, records, blocks):
    repeat(path, blocks, "".join(json.dumps(record) + "\n" for record in records).encode())


def write_json(path, records, blocks, head=b"[", tail=b"]"):
    repeat(path, blocks, json.dumps(records)[1:-1].encode(), head, b", ", tail)


def write_xml(path, records, blocks):
    body = "".join(map(workload.xml_record, records)).encode()
    repeat(path, blocks, body, head=b"<customers>\n", tail=b"</customers>\n")


def write_avro(path, records, blocks):
    import fastavro

    out, sync = io.BytesIO(), b"0123456789abcdef"
    fastavro.writer(out, workload.avro_schema(records[0]), records, sync_marker=sync)
    head, _, body = out.getvalue().partition(sync)
    repeat(path, blocks, body, head + sync)


def write_packed(path, records, blocks, array_start=None):
    """`array_start` is the byte that opens an array with a length of 32 bits."""
    import cbor2
    import msgpack

    dumps = cbor2.dumps if path.suffix == ".cbor" else msgpack.packb
    head = array_start + (blocks * len(records)).to_bytes(4) if array_start else b""
    repeat(path, blocks, b"".join(map(dumps, records)), head)


def write_described(path, records, blocks):
    repeat(path, blocks, converted(records, path.suffix, write_schema(path, records[0])))


def write_schema(path, record):
    """Describe such records beside a file of Protobuf or CBC, and return the schema's path."""
    schema = path.with_suffix(SCHEMA_SUFFIXES[path.suffix])
    if path.suffix == ".pb":
        members = enumerate(record.items(), 1)
        fields = " ".join(f"{PROTO_TYPES[type(value)]} {name} = {at};" for at, (name, value) in members)
        schema.write_text(f'syntax = "proto3";\nmessage Customer {{ {fields} }}\n')
    else:
        fields = [{"name": name, **CBC_TYPES[type(value)]} for name, value in record.items()]
        schema.write_text(json.dumps({"messages": [{"name": "Customer", "fields": fields}]}))
    return schema


def converted(records, suffix, schema):
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "block.jsonl"), Path(folder, "block" + suffix)
        source.write_text("".join(json.dumps(record) + "\n" for record in records))
        command = [sys.executable, "-m", "catalog_pipeline", "convert", source, target, "--to-schema", schema]
        subprocess.run(command, check=True, capture_output=True)
        return target.read_bytes()


def write_parquet(path, records, blocks, group_rows):
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    block = pa.Table.from_pylist(records)
    marked = {name for name, value in records[0].items() if MARK in str(value)}
    tables = (
        pa.table(
            {
                name: pc.replace_substring(block[name], MARK, mark) if name in marked else block[name]
                for name in block.column_names
            }
        )
        for mark in marks(blocks)
    )
    pq.write_table(pa.concat_tables(tables), path, row_group_size=group_rows)


# The part of a name after its dash only tells layouts apart.
LAYOUTS = {
    "csv": write_csv,
    "csv.gz": write_csv,
    "jsonl": write_jsonl,
    "jsonl.gz": write_jsonl,
    "json": write_json,
    "json-wrapped": partial(write_json, head=b'{"page": 1, "customers": [', tail=b'], "last": true}'),
    "xml": write_xml,
    "avro": write_avro,
    "parquet": partial(write_parquet, group_rows=122_880),  # as DuckDB writes it
    "parquet-pandas": partial(write_parquet, group_rows=1 << 20),
    "parquet-whole": partial(write_parquet, group_rows=1 << 26),
    "pb": write_described,
    "cbor": write_packed,
    "cbor-array": partial(write_packed, array_start=b"\x9a"),
    "msgpack": write_packed,
    "msgpack-array": partial(write_packed, array_start=b"\xdd"),
    "cbc": write_described,
}


def path_of(folder, layout, rows):
    return folder / f"{layout}_{rows}" / f"customers.{layout.partition('-')[0]}"


def write(folder, layout, rows):
    """The rows are rounded down to whole blocks. The file appears once it is complete."""
    path = path_of(folder, layout, rows)
    unfinished = path.parent.with_name(f"unfinished_{path.parent.name}")
    unfinished.mkdir(parents=True, exist_ok=True)
    records = list(marked_customers(min(rows, BLOCK_ROWS)))
    LAYOUTS[layout](unfinished / path.name, records, rows // len(records))
    unfinished.rename(path.parent)


if __name__ == "__main__":
    write(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
