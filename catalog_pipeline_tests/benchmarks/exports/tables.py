"""The files of an export, written and read back without the product's help."""

import csv
import json
from dataclasses import dataclass
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq

from catalog_pipeline_tests.benchmarks.exports.cells import bare, cell


@dataclass
class Table:
    """A file's rows. Its name and its headers may hold marked values too."""

    name: str
    rows: list[dict]
    delimiter: str = ","
    encoding: str = "utf-8"
    tags: tuple[str, str] = ("rows", "row")
    first_scored: int = 0  # The rows before this one only fill the sample, and would swamp the scores.

    def write(self, folder):
        path = folder / bare(self.name)
        path.parent.mkdir(parents=True, exist_ok=True)
        rows = [{bare(key): cell(value).value for key, value in row.items()} for row in self.rows]
        match path.suffix:
            case ".csv":
                with path.open("w", newline="", encoding=self.encoding) as file:
                    writer = csv.DictWriter(file, rows[0], delimiter=self.delimiter)
                    writer.writeheader()
                    writer.writerows(rows)
            case ".jsonl":
                path.write_text("".join(json.dumps(row) + "\n" for row in rows), self.encoding)
            case ".parquet":
                pq.write_table(pa.Table.from_pylist(rows), path)
            case ".xml":
                self._tree(rows).write(path, self.encoding, xml_declaration=True)

    def read(self, path):
        """Return the rows of a copy as lists of (header, value), since two masked headers may be alike."""
        match path.suffix:
            case ".csv":
                with path.open(newline="", encoding=self.encoding, errors="replace") as file:
                    header, *rows = csv.reader(file, delimiter=self.delimiter)
                return [list(zip(header, row, strict=True)) for row in rows]
            case ".jsonl":
                return [list(json.loads(line).items()) for line in path.read_bytes().splitlines()]
            case ".parquet":
                return [list(row.items()) for row in pq.read_table(path).to_pylist()]
            case ".xml":
                return list(map(_element_cells, ElementTree.parse(path).getroot()))

    def _tree(self, rows):
        root = ElementTree.Element(self.tags[0])
        for row in rows:
            record = ElementTree.SubElement(root, self.tags[1])
            for key, text in row.items():
                if key.startswith("@"):
                    record.set(key[1:], text)
                else:
                    ElementTree.SubElement(record, key).text = text
        ElementTree.indent(root)
        return ElementTree.ElementTree(root)


def make_rows(make, count):
    """Return the rows that `make` gives for the numbers from zero."""
    return list(map(make, range(count)))


def _element_cells(element):
    attributes = [(f"@{name}", text) for name, text in element.items()]
    return attributes + [(child.tag, child.text or "") for child in element]


@dataclass
class Export:
    tables: list[Table]
    documents: list[str]  # These PDFs cannot be copied, but their names may reach the catalog.

    def write(self, folder):
        for table in self.tables:
            table.write(folder)
        for name in self.documents:
            path = folder / bare(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n" + bytes(range(256)) + b"\n%%EOF\n")
