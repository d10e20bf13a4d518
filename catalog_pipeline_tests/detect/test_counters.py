import pyarrow as pa
import pytest

from catalog_pipeline.detect import Detector
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field, FieldType
from catalog_pipeline.model.snapshots import Batch, Snapshot
from catalog_pipeline.plugins.classification import Classification


def is_marked(name, values):
    dataset = Dataset("partners", "main", "orders", "csv")
    dataset.put(node := Field((name,), FieldType.INTEGER))
    sample = Batch(len(values), {node.path: pa.array(map(str, values), pa.string())})
    Classification(Detector()).run(dataset, Snapshot(sample, lambda: iter(())))
    return bool(node.get("counter"))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("id", range(1, 50)),
        ("sale", range(48_113_000, 48_113_050)),
        ("row", [*range(100_000, 100_500, 10), 900_000]),
        ("member_id", [1042, 1007, 1042, 1290, -1]),
    ],
)
def test_a_counter_is_marked(name, values):
    assert is_marked(name, values)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("quantity", [1, 2, 2, 3, 1]),
        ("order_id", range(48_113_007, 49_000_000, 7919)),
        ("age", range(20, 60)),
        ("id", [10**30, 10**30 + 1, 10**30 + 2]),
    ],
)
def test_other_integers_are_not(name, values):
    assert not is_marked(name, values)
