import gzip
import io
from contextlib import nullcontext

import pytest

from catalog_pipeline.formats.csv import reader as csv_format
from catalog_pipeline.formats.csv.reader import CsvReader
from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline_tests.formats.tables import columns_of, open_reader, options, rewrite

PEOPLE = {"name": ["Ivo", "Una"], "age": ["34", "7"]}


def reader(text, **settings):
    return open_reader(CsvReader, text.encode() if isinstance(text, str) else text, **settings)


def read(text, **settings):
    """The columns, having checked that an untouched copy is the same file."""
    assert rewrite(reader(text, **settings), {}) == (text.encode() if isinstance(text, str) else text)
    return columns_of(reader(text, **settings).chunks())


@pytest.mark.parametrize(
    "text",
    [
        "name,age\nIvo,34\nUna,7",
        "name;age\r\nIvo;34\r\nUna;7\r\n",
        "name\tage\rIvo\t34\rUna\t7\r",
        "name|age\nIvo|34\r\nUna|7\r",
        "name\x01age\nIvo\x0134\nUna\x017\n",
        "\ufeffsep=;\r\nname;age\r\nIvo;34\r\nUna;7\r\n",
        '\ufeff"name","age"\n"Ivo","34"\n"Una","7"\n',
        "'name','age'\n'Ivo',34\n'Una',7\n",
        ' name , "age"\n "Ivo" , 34\nUna,   "7" \n',
        "\n,\nname,age\n\nIvo,34\n,\n  \nUna,7\n , \n\n\x1a",
        "name,age\r\r\nIvo,34\r\r\nUna,7\r\r\n",
        "name,age,\nIvo,34,\nUna,7,\n",
        "name,age\nIvo,34,,\nUna,7,,\n",
        "name,age,,\nIvo,34\nUna,7\n",
        "name,age\nIvo,34\nname,age\nUna,7\n",
        "\ufeffname,age\nIvo,34\n\ufeffname,age\nUna,7\n",
    ],
)
def test_every_spelling_of_a_table_reads_the_same(text):
    assert read(text) == PEOPLE
    assert reader(text).count() == 2


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("00417,1\n3.10,2\n90071992547409931234,3", ["00417", "3.10", "90071992547409931234"]),
        (',1\n"",2\n" ",3', [None, "", " "]),
        ('"a\r\nb, c",1\n"say ""hi""",2', ["a\r\nb, c", 'say "hi"']),
        ('5" nail,1\n"a,b",2\n2"" x,3\n7",4', ['5" nail', "a,b", '2"" x', '7"']),
        ('"Big" Jim,1\n"say "hi" now",2', ['"Big" Jim', 'say "hi" now']),
        ('"a \\"b\\", c",1\n"d\\\\",2', ['a "b", c', "d\\"]),
        ('"C:\\",1\n"D:\\",2', ["C:\\", "D:\\"]),
        ("O'Neil,1\n't Hooft,2", ["O'Neil", "'t Hooft"]),
        ("a;b;c,1\nd;e;f,2", ["a;b;c", "d;e;f"]),
    ],
)
def test_values_are_exact(text, values):
    assert read(f"item,n\n{text}")["item"] == values


def test_decimal_commas_do_not_separate():
    assert read("Fees, March\nfee;tax\n1,5;2,5\n3,5;4,5\n")["fee"] == ["1,5", "3,5"]
    assert read("1,5;2,5\n3,5;4,5\n")["column2"] == ["2,5", "4,5"]


def test_first_quote_long_after_the_sniffed_rows():
    assert read("id,note\n" + "1,plain\n" * 150_000 + '2,"a,\nb"\n')["note"][-2:] == ["plain", "a,\nb"]


def test_short_rows_have_nulls():
    assert read("a,b,c\n1\n2,3\n4,5,6\n7\n") == {
        "a": ["1", "2", "4", "7"],
        "b": [None, "3", "5", None],
        "c": [None, None, "6", None],
    }


def test_unnamed_last_column_shows_once_it_holds_a_value():
    assert read("id,\n1,\n2,Una\n")["column2"] == [None, "Una"]


@pytest.mark.parametrize("values", [["Ivo", "Una"], ["Brandl, Ivo", "Wit, Una"], ["a", "b; c", "d", "name"]])
def test_one_column(values):
    assert read("\n".join(["name", *values])) == {"name": values}


def test_header_alone_gives_one_empty_chunk():
    (chunk,) = reader("id,guardian_email").chunks()
    assert (chunk.records, columns_of([chunk])) == (0, {"id": [], "guardian_email": []})


def test_names_are_unique():
    assert list(read(",id, id ,id_2,,#document\n1,2,3,4,5,6\n")) == [
        *("column1", "id", "id_3", "id_2", "column5", "#document_2")
    ]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        *((name, ["Zoë Müller", "José 山田 🙂"]) for name in ("utf-8-sig", "utf-16", "utf-32")),
        ("utf-16-le", ["Zoë Müller", "José"]),
        ("utf-16-be", ["Zoë Müller", "José"]),
        ("utf-8", ["SÃ¡nchez", "Â£Â£"]),
        ("cp1252", ["Zoë Müller", "Hélène Lefèvre", "Muñoz"]),
        ("cp1252", ["José"]),
        ("cp1250", ["Łukasz Wiśniewski", "Małgorzata Dąbrowska", "Błażej Żółć", "Paweł Kałuża"]),
        ("cp1251", ["Иван Петров", "Мария Соколова"]),
        ("cp932", ["山田 太郎", "すずき はなこ"]),
    ],
)
def test_encodings(encoding, names):
    assert (
        read("".join(["name,n\r\n", *(f"{name},1\r\n" for name in names)]).encode(encoding))["name"] == names
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\r\n , \r\n", "empty"),
        (gzip.compress(b"name\nsecret\n", mtime=0), "not text"),
        (bytes(range(256)) * 9, "not text"),
        ("名前,id\n山田,1\n".encode("utf-16-le"), "set `encoding`"),
        (b'id,name\r\n1,"a\r\nb"\r\n2,"secret\r\n3,x\r\n', "line 4: a quote is never closed"),
        (b'"id,name\n1,secret\n', "line 1: a quote is never closed"),
        (b'id,name\n1,"secret\n2,"x"\n', "line 2: text follows a closing quote"),
        (b"id,name,plan\n1,Ivo,a\n2,Brandl, secret,b\n3,Una,c\n", "line 3: the row has 4 cells"),
        (b"id,name\n1,Brandl,secret\n2,Wit,Una\n", "line 2: the row has 3 cells"),
        (
            "id,name\n1,é\n".encode() + b"1,x\n" * 299_999 + b"2,secret\xe9\n",
            "line 300002: .* set `encoding`",
        ),
        (b"id,name\n" + b"1,x\n" * 300_000 + b'2,"a \\"secret\\""\n', "line 300002: .*`escape`"),
        (b"a," * 10_001 + b"\n", "more than 10,000 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_get_the_place_and_cause(data, message):
    with pytest.raises(InputError, match=message) as error:
        reader(data).count()
    assert "secret" not in str(error.value)


def test_undecodable_bytes_in_a_stated_encoding():
    with pytest.raises(InputError, match="line 3: the text is not cp1252"):
        reader(b"name\nJos\xe9\n\x81\n", encoding="cp1252").count()


def test_unclosed_quote_is_refused_before_the_end(monkeypatch):
    monkeypatch.setattr(csv_format, "MAX_RECORD_BYTES", 1 << 20)
    source = io.BytesIO(b'id,name\n1,"Ivo\n' + b"2,Una\n" * 3_000_000)
    read_to = []

    def opener():
        read_to.append(source.tell())
        source.seek(0)
        return nullcontext(source)

    with pytest.raises(InputError, match="line 2: a row is longer"):
        CsvReader(opener, options()).count()
    assert max(read_to) < 9_000_000


def test_settings_overrule_the_file():
    text = 'an "odd\n"title\nname:age\nIvo:34\n"Una:7\nx:y\n'.encode("cp850")
    found = read(text, delimiter=":", encoding="cp850", skip_rows=2, quote="none", footer_rows=1)
    assert found == {
        "name": ["Ivo", '"Una'],
        "age": ["34", "7"],
        "#document.title": ['an "odd', '"title'],
        "#document.footer": ["x:y"],
    }


@pytest.mark.parametrize(
    "setting",
    [{"delimiter": "ab"}, {"encoding": "hex"}, {"encoding": "nope"}, {"header": "no"}, {"skip_rows": -1}],
)
def test_wrong_settings_are_named(setting):
    with pytest.raises(ConfigError, match=next(iter(setting))):
        reader("a,b\n", **setting)
