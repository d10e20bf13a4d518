import pyarrow as pa
import pytest

from catalog_pipeline.detect import Detector
from catalog_pipeline.model.columns import Column
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline_tests.detect.tables import PEOPLE, alone, verdicts

UNLISTED = ["Dregulmbe", "Oshpratza", "Kwalozdo", "Svenyiru"]
STREETS = ["12 Vodzell Lane", "4471 Harbour Road", "9 Quenz Street"]


def from_distinct(table):
    columns = [Column((name,), FieldType.STRING, pa.array(values).unique()) for name, values in table.items()]
    found = Detector().classify(columns, has_rows=False)
    return {name: verdict.classification for (name,), verdict in found.items()}


@pytest.mark.parametrize(
    ("header", "filler", "values", "expected"),
    [
        ("name", ["Anonymous"], [*PEOPLE, "Dregulmbe Oshpratza", "Kwalozdo Svenyiru"], "FULL_NAME"),
        ("donante", ["Anónimo", "Sin nombre"], PEOPLE, "FULL_NAME"),
        ("buyer", ["Walk-in", "Store pickup"], PEOPLE[:1], "FULL_NAME"),
        ("buyer", [f"Guest {n}" for n in range(1000)], PEOPLE, "FULL_NAME"),
        ("customer", ["Acme Ltd", "Globex Inc", "Initech GmbH", "Hooli LLC"], PEOPLE, "FULL_NAME"),
        ("Käufer", ["Laufkunde"], ["Novak", "Kowalska", "Dregulmbe"], "LAST_NAME"),
        ("deliver_to", ["Store pickup"], STREETS, "STREET_ADDRESS"),
    ],
)
def test_filler_does_not_outvote_the_people(header, filler, values, expected):
    rows = filler * (5000 // len(filler)) + values
    assert alone(header, rows) == from_distinct({header: rows})[header] == expected


@pytest.mark.parametrize("header", ["changed_by", "Bearbeiter", "geändert_von", "creado_por", "packedByName"])
def test_whoever_worked_on_a_record_needs_no_dictionary(header):
    assert alone(header, ["System", *UNLISTED]) == "LAST_NAME"


def test_a_stray_does_not_classify_a_column_of_few_values():
    rows = ["open", "closed"] * 500 + ["una@example.org"]
    assert alone("status", rows) is from_distinct({"status": rows})["status"] is None


def test_distinct_values_do_not_show_that_a_code_is_unique_to_each_person():
    codes = [f"K{48_113_007 + n * 7919}" for n in range(len(PEOPLE))]
    assert from_distinct({"full_name": PEOPLE, "zq": codes})["zq"] is None


def test_a_long_value_is_judged_whole():
    body = "MIIEvQIBADANBg\n" * 300
    assert alone("x9", [f"-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----"]) == "SECRET"
    assert alone("x9", [" " * 3000 + name for name in PEOPLE]) == "FULL_NAME"


def test_people_among_many_codes_are_masked_in_place():
    codes = [f"R{n}" for n in range(5000)]
    verdict = verdicts({"ref": codes + PEOPLE})["ref"]
    assert (verdict.classification, verdict.holds_names) == (None, True)
    assert not verdicts({"ref": [*codes, "Not known", "To follow", "See invoice"]})["ref"].holds_names
