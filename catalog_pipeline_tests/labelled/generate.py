"""Writes the invented, model-labelled set that tables.txt describes: FOLDER/files/ and FOLDER/labels.csv.

python -m catalog_pipeline_tests.labelled.generate FOLDER
"""

import csv
import json
import re
import sys
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from faker import Faker

ROWS = 60


@dataclass
class Table:
    file: str
    columns: dict[str, list[str]] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)


def tables():
    made = []
    for line in Path(__file__).with_name("tables.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            file, locale = line.strip("[]").split()
            made.append(Table(file))
            fake = Faker(locale)
            fake.seed_instance(file)
        elif line and not line.startswith("#"):
            header, template, label = re.fullmatch(r"(.+?) = (.*?)(?: -> (\w+))?", line).groups()
            made[-1].columns[header] = [_value(fake, template) for _ in range(ROWS)]
            made[-1].labels[header] = label or "NONE"
    return made


def _value(fake, template):
    chosen = fake.random.choice(template.split("|"))
    return re.sub(r"<(.+?)>", lambda match: str(_part(fake, *match[1].split(" ", 3))), chosen)


def _part(fake, kind, *args):
    if kind == "int":
        return fake.random.randint(*map(int, args))
    if kind == "float":
        return f"{fake.random.uniform(float(args[0]), float(args[1])):.{args[2]}f}"
    if kind == "date":
        first, last = datetime(int(args[0]), 1, 1), datetime(int(args[1]), 12, 31)
        return (first + timedelta(seconds=fake.random.uniform(0, (last - first).total_seconds()))).strftime(
            args[2]
        )
    if kind in ("upper", "lower"):
        return getattr(_part(fake, *args), kind)()
    if "#" in kind or "?" in kind:
        return fake.bothify(kind).upper()
    return str(getattr(fake, kind)()).replace("\n", ", ")


def _nested(headers, row):
    record = {}
    for header, value in zip(headers, row, strict=True):
        *parents, leaf = header.split(".")
        node = record
        for parent in parents:
            node = node.setdefault(parent, {})
        node[leaf] = value
    return record


def write(folder):
    (folder / "files").mkdir(parents=True, exist_ok=True)
    labels = [("file", "field", "label")]
    for table in tables():
        rows = zip(*table.columns.values(), strict=True)
        with (folder / "files" / table.file).open("w", newline="", encoding="utf-8") as out:
            if table.file.endswith(".csv"):
                csv.writer(out).writerows([list(table.columns), *rows])
            else:
                out.writelines(json.dumps(_nested(table.columns, row)) + "\n" for row in rows)
        labels += [(table.file, header, label) for header, label in table.labels.items()]
    with (folder / "labels.csv").open("w", newline="", encoding="utf-8") as out:
        csv.writer(out).writerows(labels)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
