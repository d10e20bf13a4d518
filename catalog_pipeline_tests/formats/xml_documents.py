"""Random XML documents of many records, in the spellings of many writers, and all that is read from them."""

import io
from dataclasses import replace

import pyarrow as pa

from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.xml.codec import XmlCodec
from catalog_pipeline.formats.xml.reader import XmlReader
from catalog_pipeline.model.errors import InputError

OPTIONS = ReadOptions(lambda text: "ivo" in text, {"records": "r.c"})
XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
VALUES = {
    "n": ["1", "-20", "0"],
    "d": ["3.10", "4.25", "5"],
    "f": ["1.5", "0.25", "1e-7"],
    "on": ["2020-01-31", "1999-12-01"],
    "at": ["2020-01-31T10:00:00Z", "2020-01-31 10:00:00.25Z"],
    "p:ok": ["true", "FALSE"],
    "s": ["Zoë 😀", "a &amp;lt; b", "&lt;c&gt;", "it's", "/", " ", "\xa0", "two\nlines", "&#13;"],
}
ODD_TEXTS = [
    *("", " 1 ", "007", "a > b", "/>", '"', 'k="v"', "&quot;", "&apos;", "&#233;", "&#10;", "\r", "\t"),
    *("<![CDATA[<c> &amp; ]]>", "<![CDATA[]]>", "1<![CDATA[<!--]]>", "<![CDATA[2]]>", "<![CDATA[ ]]>"),
    *("<!-- </c> -->", "1<!--<![CDATA[-->2", "<!---->", "<?app </c> ?>", "<?cut here?>"),
]
ODD_ATTRIBUTES = [
    *(
        ' k=""',
        " k='\"'",
        " k='1' j=\"2\"",
        ' k = "1"',
        '\nk="1"',
        ' k="/>"',
        ' k="a\tb"',
        ' j="ä" k="2"',
        " ",
    ),
    *(' k="&quot;&#10;&#9;&#13;"', ' p:k="1"', ' xml:lang="de"', ' k="1" xmlns:q="urn:q"', ' xmlns=""'),
    *(
        ' xmlns="urn:e" k="1"',
        ' xmlns:p="urn:q"',
        ' xmlns:q="urn:p" q:k="1"',
        ' xmlns:q="urn:a&amp;b" q:j="1"',
    ),
    *(
        ' xsi:nil="true"',
        ' xsi:nil="false"',
        ' xsi:nil="x"',
        ' xsi:nil="1" k="1"',
        ' xsi:schemaLocation="a b"',
    ),
]
FAULTS = [
    *"<>&\"'/=\0",
    "",
    "</c>",
    "<c>",
    "<!--",
    "]]>",
    "<![CDATA[",
    "<?",
    "&x;",
    "<z:a/>",
    "<ivo/>",
    "</r>",
]
REPLACEMENTS = [None, None, "", "new", "\0", 'Ł<&>"\r\n\t', "]]>", "a&b"]


def document(random):
    """Return a document whose records are mostly alike. It has a few oddities, and sometimes a fault."""
    texts, attributes = (
        random.sample(ODD_TEXTS, random.randrange(3)),
        random.sample(ODD_ATTRIBUTES, random.randrange(3)),
    )
    odd, gap = random.choice([0, 0.03, 0.3]), random.choice(["", "\n", "\n  ", "\r\n\t"])

    def sometimes(choices, usual):
        return random.choice(choices) if choices and random.random() < odd else usual

    def shape(depth):
        names = random.sample([*VALUES, *["c", "g", "p:n"] * (depth < 3)], random.randrange(depth > 0, 5))
        return [
            (
                name,
                random.choice([[1], [1], [0, 1], [0, 1, 3]]),
                None if name in VALUES else shape(depth + 1),
                random.random() < 0.2,
            )
            for name in names
        ]

    def element(name, members, has_id):
        start = name + f' id="{random.randrange(9)}"' * has_id + sometimes(attributes, "")
        if members is None:
            content = "" if "nil" in start else sometimes(texts, random.choice(VALUES[name]))
        else:
            children = [
                element(each, *rest) for each, counts, *rest in members for _ in range(random.choice(counts))
            ]
            children = sometimes([children[::-1]], children)
            content = "".join(gap + child for child in children) + sometimes(
                texts * is_mixed, gap * bool(children)
            )
        return (
            f"<{start}>{content}</{name}{sometimes([close], '')}>"
            if content or is_spelled_out
            else f"<{start}/>"
        )

    is_mixed, is_spelled_out, close = (
        random.random() < 0.2,
        random.random() < 0.2,
        random.choice("  \n") * (random.random() < 0.2),
    )
    members, has_id = shape(0), random.random() < 0.5
    others = random.choice([[], [], [], ["<!--c-->"], ["words"], ["<x>1</x>"], ["<p:c/>"]])
    body = "".join(element("c", members, has_id) + gap + sometimes(others, "") for _ in range(20))
    if random.random() < 0.2:
        at = random.randrange(len(body))
        body = body[:at] + random.choice(FAULTS) + body[at + random.randrange(2) :]
    doctype = random.choice([""] * 9 + ['<!DOCTYPE r [<!ATTLIST n by CDATA "x">]>'])
    default = random.choice(["", ' xmlns="urn:d"'])
    return f'{doctype}<r{default} xmlns:p="urn:p" {XSI}>{gap}{body}</r>{gap}'.encode()


def outcome(read, *arguments):
    try:
        return read(*arguments)
    except InputError as error:
        return str(error)


def masked(data, random):
    """Return the columns with their records and items, the copy, its count, and the warnings."""
    reader, seen, out = XmlReader(lambda: io.BytesIO(data), OPTIONS), [], io.BytesIO()

    def changed():
        for chunk in reader.chunks():
            columns, items = {}, {-1: -1}
            for path, leaf in chunk.leaves().items():
                values, rows = chunk.column(path).to_pylist(), chunk.rows(path)
                numbers = [items.setdefault(item, len(items)) for item in rows.items.tolist()]
                seen.append((chunk.records, path, leaf.repeated, values, rows.records.tolist(), numbers))
                columns[path] = pa.array(random.choices(REPLACEMENTS, k=len(values)), pa.string())
            chunk.replace(columns)
            yield chunk

    reader.write(changed(), out)
    copy = out.getvalue()
    return seen, copy, reader.count(), reader.count_copy(lambda: io.BytesIO(copy)), reader.warnings


def converted(data, typed_like):
    """Return the type of one document, and by that the events of another, its rejects and its warnings."""
    type, _ = XmlCodec.infer(lambda: io.BytesIO(typed_like), OPTIONS)
    codec, rejects = XmlCodec(type, None, replace(OPTIONS, is_personal=lambda _: False)), []
    events = [
        event
        for batch in codec.read(lambda: io.BytesIO(data), rejects.append)
        for event in zip(batch.positions, map(repr, batch.values()), batch.table().to_pylist(), strict=True)
    ]
    return (
        repr(type),
        events,
        [(each.position, str(each.error), each.payload) for each in rejects],
        codec.warnings,
    )


def without_its_end(data):
    """Return the first few records, whose type the later ones may not fit."""
    return data[: data.find(b"<c", len(data) // 4)] + b"</r>"
