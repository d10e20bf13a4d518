"""Small invented files in many formats. The same bytes each time."""

import csv
import gzip
import io
import json
from datetime import date, timedelta
from typing import Any

import cbor2
import fastavro
import msgpack
import pyarrow as pa
import pyarrow.parquet as pq
from faker import Faker
from lxml import etree
from lxml.builder import E

from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.registry import codec_class
from catalog_pipeline.model.batches import ValueEvents, raise_error
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.languages import Read, event_type, load_schema

Record = dict[str, Any]

_DAYS = ("2026-03-01", "2026-03-02")
_PAYMENT = {"payment_id": "long", "customer_id": "long", "card_number": "string", "amount": "double"}


def sample_files(read: Read) -> dict[str, bytes]:
    """Return the bytes of each sample file by its path. `read` loads the schemas that lie beside them."""
    fake = Faker("en_US")
    fake.seed_instance(7)
    customers = [_customer(fake, number) for number in range(1001, 1031)]
    tickets = [_ticket(fake, number, customer) for number, customer in enumerate(customers[:8], 1)]
    files = {
        "partners/customers.csv": _delimited(customers, ","),
        "partners/tickets.json": _json({"exported": _DAYS[0], "tickets": tickets}),
        "partners/logins.jsonl.gz": _logins(fake, customers[:12]),
        "partners/payments.avro": _payments(fake, customers[:20]),
        "partners/employees.xml": _employees(fake),
        "legacy/members_2026-03-01.txt": _members(fake),
    }
    for number, day in enumerate(_DAYS):
        buyers = customers[number * 15 : (number + 1) * 15]
        orders = [_order(fake, buyer) for buyer in buyers]
        files[f"partners/orders_{day}.tsv"] = _delimited(orders, "\t")
        files[f"partners/deliveries/dt={day}/part-0.parquet"] = _deliveries(fake, orders)
    return (
        files | _binary_files(fake, customers[:8], read) | {"partners/prizes.xlsx": _prizes(customers[:10])}
    )


def _binary_files(fake: Faker, customers: list[Record], read: Read) -> dict[str, bytes]:
    reviews = [{"email": customer["email"], "stars": fake.random_int(1, 5)} for customer in customers]
    refunds = [{"iban": fake.iban(), "cents": fake.random_int(500, 20_000)} for _ in customers]
    pickups = [
        {"order_id": number, "collector_name": fake.name(), "collector_phone": _phone(fake)}
        for number in range(5001, 5009)
    ]
    vans = [{"van_no": n, "driver_name": fake.name(), "parcels": fake.random_int(0, 99)} for n in range(1, 9)]
    return {
        "partners/reviews.cbor": cbor2.dumps(reviews),
        "partners/refunds.msgpack": msgpack.packb(refunds),
        "partners/pickups.pb": _encoded("protobuf", load_schema("partners/pickups.proto", read), pickups),
        "partners/vans.cbc": _encoded("cbc", load_schema("partners/vans.cbc.json", read), vans),
    }


def _encoded(format_name: str, layout: Schema | EventType, records: list[Record]) -> bytes:
    kind, schema = (layout, None) if isinstance(layout, EventType) else (event_type(layout), layout)
    out = io.BytesIO()
    codec = codec_class(format_name)(kind, schema, ReadOptions(is_personal=lambda _: False))
    codec.write([ValueEvents(kind, records, range(1, len(records) + 1))], out, raise_error)
    return out.getvalue()


def _prizes(customers: list[Record]) -> bytes:
    prizes = [
        {
            "winner_name": f"{customer['first_name']} {customer['last_name']}",
            "email": customer["email"],
            "drawn_on": date(2026, 3, number),
            "voucher_value": 10 + 5 * (number % 3),
        }
        for number, customer in enumerate(customers, 1)
    ]
    kinds = (Kind.STRING, Kind.STRING, Kind.DATE, Kind.INT32)
    kind = EventType(Kind.RECORD, members=dict(zip(prizes[0], map(EventType, kinds), strict=True)))
    return _encoded("xlsx", kind, prizes)


def _customer(fake: Faker, number: int) -> Record:
    first, last = fake.first_name(), fake.last_name()
    return {
        "customer_id": number,
        "first_name": first,
        "last_name": last,
        "email": f"{first}.{last}@example.org".lower(),
        "phone": _phone(fake),
        "birth_date": date(1950, 1, 1) + timedelta(fake.random_int(0, 18_000)),
        "plan": fake.random_element(("free", "basic", "plus")),
    }


def _phone(fake: Faker) -> str:
    return fake.numerify("(212) 555-01##")  # the range kept for fiction


def _order(fake: Faker, customer: Record) -> Record:
    return {
        "order_id": customer["customer_id"] + 4000,
        "customer_id": customer["customer_id"],
        "sku": fake.numerify("00###"),
        "total": f"{fake.random_int(500, 20_000) / 100:.2f}",
    }


def _ticket(fake: Faker, number: int, customer: Record) -> Record:
    name = f"{customer['first_name']} {customer['last_name']}"
    return {
        "ticket_id": number,
        "status": fake.random_element(("open", "solved")),
        "requester": {"name": name, "emails": [customer["email"]]},
        "message": f"My parcel is late. Call me on {customer['phone']} or write to {customer['email']}.",
    }


def _logins(fake: Faker, customers: list[Record]) -> bytes:
    logins = [
        {
            "at": f"{_DAYS[0]}T{hour:02}:15:00Z",
            "email": customer["email"],
            "ip": f"192.0.2.{fake.random_int(1, 254)}",
        }
        for hour, customer in enumerate(customers)
    ]
    return gzip.compress("".join(json.dumps(login) + "\n" for login in logins).encode(), mtime=0)


def _payments(fake: Faker, customers: list[Record]) -> bytes:
    fields = [{"name": name, "type": kind} for name, kind in _PAYMENT.items()]
    rows = [
        (
            number,
            customer["customer_id"],
            fake.credit_card_number("visa16"),
            fake.random_int(500, 20_000) / 100,
        )
        for number, customer in enumerate(customers, 1)
    ]
    records = [dict(zip(_PAYMENT, row, strict=True)) for row in rows]
    out = io.BytesIO()
    fastavro.writer(
        out, {"type": "record", "name": "Payment", "fields": fields}, records, sync_marker=b"catalog-pipeline"
    )
    return out.getvalue()


def _deliveries(fake: Faker, orders: list[Record]) -> bytes:
    deliveries = [
        {
            "order_id": order["order_id"],
            "recipient": {"name": fake.name(), "street": fake.street_address(), "zip": fake.zipcode()},
            "weight_kg": fake.random_int(1, 200) / 10,
        }
        for order in orders
    ]
    out = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(deliveries), out)
    return out.getvalue()


def _employees(fake: Faker) -> bytes:
    employees = [
        E.employee(
            E.name(fake.name()),
            E.ssn(fake.ssn()),
            E.department(fake.random_element(("Sales", "Support", "Finance"))),
            *(E.phone(_phone(fake)) for _ in range(1 + number % 2)),
            id=f"E{number:03}",
        )
        for number in range(1, 9)
    ]
    return etree.tostring(E.employees(*employees), encoding="UTF-8", xml_declaration=True, pretty_print=True)


def _members(fake: Faker) -> bytes:
    lines = [
        f"{number:06}{fake.name():28}{_phone(fake)}{fake.random_element(('GOLD', 'SILVER'))}\n"
        for number in range(1, 11)
    ]
    return "".join(lines).encode()


def _delimited(records: list[Record], delimiter: str) -> bytes:
    out = io.StringIO()
    writer = csv.DictWriter(out, records[0], delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return out.getvalue().encode()


def _json(document: Record) -> bytes:
    return (json.dumps(document, indent=2) + "\n").encode()
