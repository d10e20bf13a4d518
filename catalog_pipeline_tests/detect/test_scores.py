import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from catalog_pipeline_tests.detect.tables import classified
from catalog_pipeline_tests.labelled.generate import tables

FAMILIES = {
    "PERSON_NAME": ("FULL_NAME", "FIRST_NAME", "MIDDLE_NAME", "LAST_NAME"),
    "NATIONAL_ID": ("SSN", "PASSPORT", "DRIVER_LICENSE", "TAX_ID"),
    "BANK_ACCOUNT": ("IBAN", "ROUTING_NUMBER"),
    "GEO_COORDINATE": ("LATITUDE", "LONGITUDE"),
}
LABELS = {None: "NONE"} | {name: label for label, names in FAMILIES.items() for name in names}


@pytest.fixture(scope="module")
def invented():
    return tables()


def scores(pairs):
    personal = [(label, given) for label, given in pairs if label != "NONE"]
    hits = sum(given != "NONE" for _, given in personal)
    flagged = sum(given != "NONE" for _, given in pairs)
    exact = sum(label == given for label, given in personal)
    return {
        "f1": 2 * hits / (flagged + len(personal)),
        "recall": hits / len(personal),
        "exact": exact / len(personal),
    }


def judged(table, paths, dataset):
    found = classified(dict(zip(paths, table.columns.values(), strict=True)), dataset=dataset)
    return zip(table.labels.values(), (LABELS.get(name, name) for name in found.values()), strict=True)


def test_the_invented_set(invented):
    pairs = []
    for table in invented:
        paths = [f'"{header}"' if table.file.endswith(".csv") else header for header in table.columns]
        pairs += judged(table, paths, Path(table.file).stem)
    assert len(pairs) >= 400
    assert min(scores(pairs).values()) >= 0.98


def test_the_invented_set_without_headers(invented):
    flat = [table for table in invented if table.file.endswith(".csv")]
    pairs = [
        pair for table in flat for pair in judged(table, [f"c{i}" for i in range(len(table.columns))], "")
    ]
    assert scores(pairs)["f1"] >= 0.85


@pytest.mark.skipif("CATALOG_PIPELINE_SHARED" not in os.environ, reason="needs the public samples")
@pytest.mark.parametrize(
    ("options", "least"), [([], {"f1": 0.96, "recall": 0.97, "exact": 0.92}), (["--blind"], {"f1": 0.8})]
)
@pytest.mark.slow
def test_the_public_samples(options, least):
    scorer = Path(os.environ["CATALOG_PIPELINE_SHARED"], "pii-columns", "score.py")
    command = shlex.quote(str(Path(sys.executable).with_name("catalog-pipeline")))
    printed = subprocess.check_output([sys.executable, scorer, "--command", command, *options], text=True)
    got = json.loads(printed.splitlines()[-1])
    assert all(got[key] >= least[key] for key in least), got
