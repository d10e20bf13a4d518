"""Seeded files in every format, full of values that typed events cannot tell apart.

Each is made, and read again, by a library that shares no code with the product. A format gives its
records as dicts with a number `id`, a text `note` and a record `box` that has a text `label`.
"""

import csv
import io
import json
import struct
from copy import deepcopy
from decimal import Decimal
from functools import cache
from pathlib import Path
from uuid import UUID

import cbor2
import fastavro
import msgpack
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from lxml import etree

from catalog_pipeline_tests.formats.protos import delimited, message_class, read_delimited

ROWS = 12
SECRET = "Una Brandl"


def shuffled(random, members):
    """Return some of the optional members, in any order."""
    kept = [name for name in members if name in ("id", "note", "box") or random.random() < 0.8]
    return {name: members[name] for name in random.sample(kept, len(kept))}


def named(kind, name, **rest):
    return {"type": kind, "name": name, **rest}


def avro_record(name, **fields):
    return named("record", name, fields=[{"name": key, "type": each} for key, each in fields.items()])


class Avro:
    suffix = "avro"
    MOVES = (avro_record("Deposit", cents="long"), avro_record("Withdrawal", cents="long"))
    SCHEMA = avro_record(
        "bank.Move",
        id="long",
        note="string",
        move=list(MOVES),
        box=avro_record("Box", label="string", again=["null", "Withdrawal", "Deposit"]),
        word=[
            named("enum", "Colour", symbols=["RED", "TAN"]),
            named("enum", "Hue", symbols=["RED"]),
            "string",
        ],
        whole=["int", "long"],
        real=["double", "float"],
        blob=["bytes", named("fixed", "Pair", size=2)],
        deep={
            "type": "map",
            "values": ["null", {"type": "array", "items": ["long", "int", "Deposit", "Withdrawal"]}],
        },
        at={"type": "long", "logicalType": "timestamp-nanos"},
        day=["null", {"type": "long", "logicalType": "local-timestamp-millis"}],
        price={**named("fixed", "Price", size=6), "logicalType": "decimal", "precision": 9, "scale": 2},
    ) | {"doc": f"As sent by {SECRET}"}

    def write(self, path, random):
        def move():
            return random.choice(["bank.Deposit", "bank.Withdrawal"]), {"cents": 5}

        def record(id):
            items = [random.choice([move(), ("int", 1), ("long", 1)]) for _ in range(3)]
            return {
                "id": id,
                "note": f"n{id}",
                "move": move(),
                "box": {"label": SECRET, "again": random.choice([None, move(), move()])},
                "word": (random.choice(["bank.Colour", "bank.Hue", "string"]), "RED"),
                "whole": (random.choice(["int", "long"]), 7),
                "real": (random.choice(["float", "double"]), 0.5),
                "blob": (random.choice(["bytes", "bank.Pair"]), b"ab"),
                "deep": {"z": items, "a": None},
                "at": random.getrandbits(60),
                "day": random.choice([None, 86_400_001]),
                "price": Decimal("3.10"),
            }

        codec = random.choice(["null", "bzip2", "xz"])
        with path.open("wb") as out:
            fastavro.writer(out, self.SCHEMA, map(record, range(ROWS)), codec, metadata={"sender": SECRET})

    def read(self, path):
        """Avro's JSON encoding would name each branch, but only the bytes tell `int` from `long`."""
        import avro.datafile
        import avro.io

        class BranchReader(avro.io.DatumReader):
            def read_data(self, writer, reader, decoder):
                if writer.type == "union":
                    branch = writer.schemas[decoder.read_long()]
                    return getattr(branch, "fullname", branch.type), self.read_data(branch, branch, decoder)
                return super().read_data(writer, writer, decoder)

        with avro.datafile.DataFileReader(path.open("rb"), BranchReader()) as reader:
            about = {key: value for key, value in reader.meta.items() if key != "avro.sync"}
            return about, list(reader)


class Parquet:
    suffix = "parquet"
    GEO = {  # noqa: RUF012
        "version": "1.1.0",
        "primary_column": "shape",
        "columns": {"shape": {"encoding": "WKB", "geometry_types": ["Point"], "bbox": [16.37, 48.2, 17, 49]}},
    }

    def write(self, path, random):
        def column(kind, make):
            return pa.array([None if random.random() < 0.2 else make() for _ in range(ROWS)], kind)

        def small():
            return random.randrange(100)

        widths = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
        clocks = [pa.time32("ms"), pa.time64("us"), pa.time64("ns"), pa.date32()]
        units = [
            kind
            for unit in ("ms", "us", "ns")
            for kind in (pa.duration(unit), pa.timestamp(unit), pa.timestamp(unit, "Europe/Vienna"))
        ]
        texts = [pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string(), ordered=True)]
        required = pa.field("item", pa.int8(), nullable=False)
        box = pa.struct([("label", pa.string()), pa.field("size", pa.uint16(), nullable=False)])
        columns = {
            "id": pa.array(range(ROWS), pa.int16()),
            "note": pa.array([f"n{id}" for id in range(ROWS)]),
            "box": pa.array([{"label": SECRET, "size": id} for id in range(ROWS)], box),
            **{name: column(name, small) for name in widths},
            **{f"t{at}": column(kind, small) for at, kind in enumerate([*clocks, *units])},
            **{f"s{at}": column(kind, lambda: random.choice("ba")) for at, kind in enumerate(texts)},
            "largest": pa.array([2**64 - 1] * ROWS, pa.uint64()),
            "half": pa.array(np.full(ROWS, 0.1, np.float16)),
            "single": column(pa.float32(), random.random),
            "cents": column(pa.decimal128(9, 2), lambda: Decimal("3.10")),
            "wide": column(pa.decimal256(50, 20), lambda: Decimal(small())),
            "pair": column(pa.binary(2), lambda: b"ab"),
            "fixed": pa.array([[small(), 1] for _ in range(ROWS)], pa.list_(pa.float32(), 2)),
            "large": column(pa.large_list(required), lambda: [small()]),
            "by_text": column(pa.map_(pa.string(), pa.uint8()), lambda: [("z", 1), ("a", None)]),
            "by_number": column(pa.map_(pa.int8(), pa.timestamp("ns")), lambda: [(2, 1), (1, 2)]),
            "uuid": column(pa.uuid(), lambda: random.randbytes(16)),
            "json": pa.array(['{"a":  1.0}'] * ROWS, pa.json_()),
            "nothing": pa.nulls(ROWS),
            "shape": column(pa.binary(), lambda: struct.pack("<BIdd", 1, 1, 16.37, 48.2)),
        }
        fields = [
            pa.field(
                name,
                each.type,
                name != "id",
                {"doc": SECRET, "PARQUET:field_id": str(at)} if name != "uuid" else None,
            )
            for at, (name, each) in enumerate(columns.items())
        ]
        schema = pa.schema(fields, {"geo": json.dumps(self.GEO), "sender": SECRET})
        codec = random.choice(["zstd", "gzip", "none"])
        pq.write_table(
            pa.table(list(columns.values()), schema=schema), path, compression=codec, row_group_size=5
        )

    def read(self, path):
        def typed(scalar):
            if pa.types.is_struct(scalar.type) and scalar.is_valid:
                return {name: typed(each) for name, each in scalar.items()}
            return scalar.as_py() if scalar.type in (pa.string(), pa.int16()) else (scalar.type, scalar)

        table, stored = pq.read_table(path), pq.read_metadata(path)
        rows = [{name: typed(table[name][row]) for name in table.column_names} for row in range(len(table))]
        fields = [(field, field.metadata) for field in table.schema]
        return (table.schema.metadata, fields, stored.row_group(0).column(0).compression), rows


class Spelled(str):
    """A JSON number, as its text."""

    __slots__ = ()

    def __repr__(self):
        return f"Spelled({self})"


class JsonLines:
    suffix = "jsonl"
    NUMBERS = ("2", "2.0", "3.10", "1E2", "-0.0", "12345678901234567890123", "0.1234567890123456789012")

    def record(self, id, random):
        def number():
            return random.choice(self.NUMBERS)

        members = {
            "id": id,
            "note": f'"n{id}"',
            "box": f'{{"size": {number()}, "label": "{SECRET}"}}',
            "amount": number(),
            "mixed": random.choice([number(), '"2"', "[1, 1.0]", "{}", "true"]),
            "maybe": random.choice(["null", '""', '"\\u00e9"']),
            "at": '"2026-03-01T09:30:00.123456789+02:00"',
        }
        return "{" + ", ".join(f'"{name}": {text}' for name, text in shuffled(random, members).items()) + "}"

    def write(self, path, random):
        path.write_text("".join(self.record(id, random) + "\n" for id in range(ROWS)))

    def load(self, text):
        return json.loads(text, parse_float=Spelled)

    def read(self, path):
        return None, list(map(self.load, path.read_text().splitlines()))


class Json(JsonLines):
    suffix = "json"

    def write(self, path, random):
        path.write_text("[\n  " + ",\n  ".join(self.record(id, random) for id in range(ROWS)) + "\n]\n")

    def read(self, path):
        return None, self.load(path.read_text())


class Packed:
    """Its records are a sequence or one array."""

    def write(self, path, random):
        def record(id):
            members = {name: random.choice(self.ODD) for name in ("a", "b", "c")}
            box = {"odd": random.choice(self.ODD), "label": SECRET}
            return shuffled(
                random, {"id": id, "note": f"n{id}", "box": box, "keyed": {2: 1, 1: 1.0}, **members}
            )

        records = list(map(record, range(ROWS)))
        path.write_bytes(self.dump(records) if random.random() < 0.5 else b"".join(map(self.dump, records)))

    def read(self, path):
        items = self.load(path.read_bytes())
        return (True, items[0]) if isinstance(items[0], list) else (False, items)


class Cbor(Packed):
    suffix = "cbor"
    ODD = (
        *(2, 2.0, 2**70, Decimal("3.10"), Decimal(3), None, cbor2.undefined, cbor2.CBORSimpleValue(7), b"2"),
        *(cbor2.CBORTag(0, "2026-03-01T09:30:00.123456789+02:00"), cbor2.CBORTag(1, 1772366400)),
        *(cbor2.CBORTag(100, 20_000), cbor2.CBORTag(32, "urn:a"), cbor2.CBORTag(999, [1]), UUID(int=7)),
    )

    def dump(self, value):
        return cbor2.dumps(value)

    def load(self, data):
        kept = {tag: lambda value, _, tag=tag: (tag, value) for tag in (0, 1, 2, 4, 37, 100)}
        stream, items = io.BytesIO(data), []
        decoder = cbor2.CBORDecoder(stream, semantic_decoders=kept, read_size=1)
        while stream.tell() < len(data):
            items.append(decoder.decode())
        return items


class MessagePack(Packed):
    suffix = "msgpack"
    ODD = (
        2,
        2.0,
        0.1,
        2**64 - 1,
        None,
        b"2",
        "2",
        msgpack.ExtType(5, b"ab"),
        msgpack.Timestamp(1772366400, 1),
    )

    def dump(self, value):
        return msgpack.packb(value, use_single_float=True)

    def load(self, data):
        return list(msgpack.Unpacker(io.BytesIO(data), strict_map_key=False))


class Csv:
    suffix = "csv"
    SPELLINGS = {  # noqa: RUF012
        "code": ("00417", "417", "+1"),
        "real": ("1.5", "12", "1e-07", ""),
        "cents": ("3.10", "4", "4.25"),
        "flag": ("TRUE", "false", "True"),
        "at": ("2026-03-01 09:30:00", "2026-03-01T09:30", "2026-03-01 09:30:00.500"),
        "day": ("23.07.1988", "01.02.2003"),
        "amount": ("1.200,50", "3,25"),
        "text": ('say "no"', "a,b;c", " padded", "two\nlines", "Zoë"),
    }

    def write(self, path, random):
        with path.open("w", newline="", encoding=random.choice(["utf-8", "utf-8-sig"])) as out:
            writer = csv.writer(out, delimiter=";", lineterminator=random.choice(["\n", "\r\n"]))
            writer.writerow(["id", "note", "label", *self.SPELLINGS])
            writer.writerows(
                [id, f"n{id}", SECRET, *map(random.choice, self.SPELLINGS.values())] for id in range(ROWS)
            )

    def read(self, path):
        with path.open(newline="", encoding="utf-8-sig") as lines:
            rows = [{**row, "id": int(row["id"])} for row in csv.DictReader(lines, delimiter=";")]
        return path.read_bytes().splitlines(keepends=True)[0], rows


class Xml:
    suffix = "xml"

    def write(self, path, random):
        def record(id):
            members = {
                "id": f"<id>{id}</id>",
                "note": f"<note>n{id}</note>",
                "box": f'<box q:unit="cm"><q:size>0{id}</q:size><label>{SECRET}</label></box>',
                "fee": f'<q:fee currency="EUR">{random.choice(["3.10", "4", " 4.25 "])}</q:fee>',
                "flag": f"<flag>{random.choice(['TRUE', 'false'])}</flag>",
                "maybe": random.choice(["<maybe/>", '<maybe xsi:nil="true"/>', "<maybe>1</maybe>"]),
                "mixed": "<mixed>a <b>b</b> c <i>d</i> <b>e</b></mixed>",
                "other": '<other xmlns="urn:other" xml:lang="de"><![CDATA[<x>]]></other>',
            }
            return f'  <order q:rank="0{id}">{"".join(shuffled(random, members).values())}</order>\n'

        namespaces = 'xmlns="urn:shop" xmlns:q="urn:q" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
        records = "".join(map(record, range(ROWS)))
        path.write_text(
            f'<export {namespaces} page="2"><orders>\n{records}</orders><status>ok</status></export>'
        )

    def read(self, path):
        def members(element):
            found = {f"@{name}": text for name, text in element.items()}
            for child in element:
                name = child.tag.removeprefix("{urn:shop}")
                whole = etree.tostring(child, method="c14n", exclusive=True, with_tail=False)
                found[name] = {"id": lambda each: int(each.text), "box": members}.get(
                    name, lambda _, whole=whole: whole
                )(child)
            return found | {
                name: element.findtext(f"{{urn:shop}}{name}")
                for name in found
                if name in ("note", "title", "label")
            }

        root = etree.parse(path).getroot()
        around = root.tag, root.nsmap, dict(root.attrib), [(each.tag, each.text.strip()) for each in root]
        return around, list(map(members, root[0]))


class Protobuf:
    suffix = "pb"
    PROTO = f"""syntax = "proto3";
        import "google/protobuf/timestamp.proto";
        import "google/protobuf/wrappers.proto";
        // As sent by {SECRET}
        message Order {{
          sint32 id = 3; string note = 9; Box box = 4;
          oneof payment {{ Sum deposit = 11; Sum withdrawal = 12; fixed64 voucher = 13; }}
          optional int32 maybe = 20; map<sint32, sfixed32> counts = 21; Size size = 22;
          google.protobuf.Timestamp at = 23; google.protobuf.UInt32Value boxed = 24;
          %s
        }}
        message Box {{ string label = 2; fixed32 width = 7; }}
        message Sum {{ sint64 cents = 5; }}
        enum Size {{ NONE = 0; LARGE = 5; }}"""

    @staticmethod
    @cache
    def kind(more=""):
        return message_class(Protobuf.PROTO % more, "Order")

    def write(self, path, random):
        def record(id):
            payment = random.choice(
                [{"deposit": {"cents": -5}}, {"withdrawal": {"cents": -5}}, {"voucher": 0}, {}]
            )
            members = {"maybe": 0, "counts": {-2: -1}, "size": 5, "at": {"nanos": 1}, "boxed": {"value": 0}}
            box = {"label": SECRET, "width": 3}
            return self.kind()(
                **shuffled(random, {"id": id, "note": f"n{id}", "box": box, **members}), **payment
            )

        Path(path).with_suffix(".proto").write_text(self.PROTO % "")
        path.write_bytes(delimited(map(record, range(ROWS))))

    def read(self, path):
        """A renamed field keeps its number, and so is read under its old name."""

        def members(message):
            found = {
                field.name: dict(value) if field.is_repeated else value
                for field, value in message.ListFields()
            }
            return {**found, "box": members(found["box"]), "id": message.id} if "box" in found else found

        return None, list(map(members, read_delimited(self.kind(), path.read_bytes())))


class Cbc:
    suffix = "cbc"
    FIELDS = (
        {"name": "id", "type": "uint", "size": 5},
        {"name": "note", "type": "string", "size": 8},
        {"name": "level", "type": "int", "size": 12, "encalc": "v*10", "decalc": "v/10"},
        {"name": "maybe", "type": "uint", "size": 3, "optional": True},
        {"name": "mode", "type": "enum", "size": 2, "enum": {"0": "OFF", "3": "ON"}},
    )
    LAYOUT = {"name": "Ping", "direction": "UPLINK", "messageKey": 49152, "fields": list(FIELDS)}  # noqa: RUF012

    def write(self, path, random):
        from pynimcodec.cbc import create_message, encode_message

        def payload(id):
            value = {
                "id": id,
                "note": f"n{id}",
                "level": random.randrange(-99, 99),
                "mode": random.choice(["ON", "OFF"]),
            }
            value |= random.choice([{}, {"maybe": 0}])
            return encode_message(
                {"name": "Ping", "value": value}, message=create_message(deepcopy(self.LAYOUT)), nim=True
            )

        path.with_suffix(".cbc.json").write_text(json.dumps({"messages": [self.LAYOUT]}))
        self.payloads = list(map(payload, range(ROWS)))
        path.write_bytes(b"".join(self.payloads))

    def read(self, path):
        data = path.read_bytes()
        records = [{"id": id, "payload": each} for id, each in enumerate(self.payloads) if each in data]
        return len(data) - sum(len(each["payload"]) for each in records), records


STRUCTURED = [Avro(), Parquet(), Json(), JsonLines(), Cbor(), MessagePack(), Csv(), Xml(), Protobuf()]
