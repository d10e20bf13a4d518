"""Invented customers in twelve columns, six of them personal and four of those nearly all distinct.

`python workload.py FILE ROWS` writes them. The file's name starts with one of `SHAPES`.
"""

import csv
import json
import random
import sys
from datetime import date, timedelta
from itertools import chain, islice
from pathlib import Path

_TAGS = ("beta", "café", "größe-m", "newsletter", "夏季")
_NOTICES = ('said "later"', "paused\nuntil spring", "été", "path C:\\data")
_THINGS = ("cable", "filter", "charger", "lamp", "kettle", "router", "blanket", "drill")
_STATES = ("arrived damaged", "is out of stock", "was sent back", "needs a new label", "shipped late")


def customers(count):
    from faker.providers.person.en_US import Provider
    from stdnum import luhn

    draw = random.Random(1)
    first_names, last_names = list(Provider.first_names), list(Provider.last_names)
    for number in range(1, count + 1):
        first, last = draw.choice(first_names), draw.choice(last_names)
        card = f"4{draw.randrange(10**14):014}"
        yield {
            "customer_id": number,
            "first_name": first,
            "last_name": last,
            "email": f"{first}.{last}{number}@example.{draw.choice(('com', 'net', 'org'))}".lower(),
            "phone": f"({draw.randint(201, 989)}) {draw.randint(200, 999)}-{draw.randrange(10_000):04}",
            "ssn": f"{draw.randint(1, 665):03}-{draw.randint(1, 99):02}-{draw.randint(1, 9999):04}",
            "card_number": card + luhn.calc_check_digit(card),
            "plan": draw.choice(("free", "basic", "plus", "team, annual")),
            "signup_date": str(date(2014, 1, 1) + timedelta(draw.randrange(4000))),
            "balance": round(draw.lognormvariate(4, 1), 2),
            "visits": draw.randrange(30),
            "is_active": draw.random() < 0.8,
        }


def nested(count):
    """The same customers with objects, lists, optional keys, nulls, escapes and text that is not ASCII."""
    draw = random.Random(2)
    for record in customers(count):
        record["account"] = {name: record.pop(name) for name in ("plan", "signup_date", "is_active")}
        if draw.random() < 0.3:
            record["account"]["notice"] = draw.choice((None, *_NOTICES))
        if draw.random() < 0.2:
            del record["phone"]
        if draw.random() < 0.7:
            record["tags"] = draw.sample(_TAGS, draw.randrange(4))
        record["orders"] = [
            {"sku": f"K-{draw.randrange(5000):04}", "quantity": draw.randint(1, 9)}
            for _ in range(draw.randrange(4))
        ]
        yield record


def texts(count):
    """The same customers with a short text that no other row has. One in fifty names its customer."""
    draw = random.Random(3)
    for record in customers(count):
        text = f"{draw.choice(_THINGS)} {record['customer_id']:X}-{draw.randrange(90)} {draw.choice(_STATES)}"
        yield record | {"summary": f"{text}, says {record['last_name']}" if draw.random() < 0.02 else text}


SHAPES = {shape.__name__: shape for shape in (customers, nested, texts)}


def write_csv(out, first, records):
    writer = csv.DictWriter(out, first, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)


def write_jsonl(out, _first, records):
    for record in records:
        print(json.dumps(record, ensure_ascii=False), file=out)


def write_json(out, _first, records):
    for number, record in enumerate(records):
        print("," if number else "[", json.dumps(record), sep="\n", end="", file=out)
    print("\n]", file=out)


def xml_record(record):
    elements = "".join(f"<{name}>{value}</{name}>" for name, value in record.items())
    return f"<customer>{elements}</customer>\n"


def write_xml(out, _first, records):
    print("<customers>", file=out)
    out.writelines(map(xml_record, records))
    print("</customers>", file=out)


def avro_schema(record):
    types = {int: "long", float: "double", bool: "boolean", str: "string"}
    fields = [{"name": name, "type": types[type(value)]} for name, value in record.items()]
    return {"type": "record", "name": "Customer", "fields": fields}


def write_avro(out, first, records):
    import fastavro

    fastavro.writer(out.buffer, avro_schema(first), records)


def write_parquet(out, first, records):
    import pyarrow as pa
    import pyarrow.parquet as pq

    with pq.ParquetWriter(out.buffer, pa.Table.from_pylist([first]).schema) as writer:
        while batch := list(islice(records, 100_000)):
            writer.write_table(pa.Table.from_pylist(batch))


def write(path, count):
    writers = {
        "csv": write_csv,
        "jsonl": write_jsonl,
        "json": write_json,
        "xml": write_xml,
        "avro": write_avro,
        "parquet": write_parquet,
    }
    records = SHAPES[path.stem.partition("_")[0]](count)
    first = next(records)
    with path.open("w", newline="", encoding="utf-8") as out:
        writers[path.suffix[1:]](out, first, chain([first], records))


def write_wide(path, columns):
    """500 rows, with the twelve columns repeated under numbered names."""
    records = list(customers(500))
    names = [(f"{name}_{turn}", name) for turn in range(columns) for name in records[0]][:columns]
    with path.open("w", newline="", encoding="utf-8") as out:
        write_csv(out, dict(names), ({new: record[name] for new, name in names} for record in records))
    return path


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]))
