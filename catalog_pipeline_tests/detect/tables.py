import pyarrow as pa

from catalog_pipeline.detect import Detector
from catalog_pipeline.model.columns import Column
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.paths import parse_path, show_path

PEOPLE = ["Una Brandl", "Ivo Novak", "Priya Sharma", "Marta Kowalska"]
EMAILS = ["ivo@example.org", "una@example.org"]


def verdicts(table, dataset="", detector=None, kind=FieldType.STRING):
    columns = [
        Column(parse_path(path), kind, pa.array(values, pa.string())) for path, values in table.items()
    ]
    found = (detector or Detector()).classify(columns, dataset)
    return {show_path(path): verdict for path, verdict in found.items()}


def classified(table, **options):
    return {path: verdict.classification for path, verdict in verdicts(table, **options).items()}


def alone(path, values, **options):
    (classification,) = classified({path: values}, **options).values()
    return classification
