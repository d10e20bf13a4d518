import pyarrow.parquet as pq
import pytest

from catalog_pipeline.events import sources
from catalog_pipeline.events.conversion import convert
from catalog_pipeline.formats.tree import described
from catalog_pipeline.model.progress import Progress


@pytest.mark.parametrize(("late", "expected"), [("7", 7), ("007", "007"), ("1.5", 1.5), ("open", "open")])
def test_a_late_cell_decides_as_if_the_file_were_read_twice(tmp_path, monkeypatch, late, expected):
    monkeypatch.setattr(sources, "GUESS_BYTES", 0)
    rows = "".join(f"{number},{number}\n" for number in range(20_000))
    (tmp_path / "in.csv").write_text(f"id,value\n{rows}0,{late}\n")
    result = convert(tmp_path / "in.csv", tmp_path / "out.parquet")
    values = pq.read_table(tmp_path / "out.parquet")["value"]
    assert (result["read"], result["rejected"], len(values)) == (20_001, 0, 20_001)
    assert repr(values[-1].as_py()) == repr(expected)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["in.csv", "out.parquet"]


@pytest.mark.parametrize(
    ("late", "expected"),
    [
        ('{"value":7}', {"value": 7}),
        ('{"value":1.5}', {"value": 1.5}),
        ('{"more":true}', {"value": None, "more": True}),
    ],
)
def test_a_late_record_decides_as_if_the_file_were_read_twice(tmp_path, monkeypatch, late, expected):
    monkeypatch.setattr(sources, "GUESS_BYTES", 0)
    monkeypatch.setattr(described, "_SAMPLE_BYTES", 100)
    (tmp_path / "in.jsonl").write_text('{"value":1}\n' * 20_000 + f"oops\n{late}\n")
    result = convert(tmp_path / "in.jsonl", tmp_path / "out.parquet")
    assert (result["read"], result["rejected"], result["reasons"][0]["first"]) == (20_002, 1, 20_001)
    assert repr(pq.read_table(tmp_path / "out.parquet")[-1:].to_pylist()) == repr([expected])
    assert len((tmp_path / "out.parquet.dead-letters.jsonl").read_text().splitlines()) == 1


@pytest.mark.parametrize(("transform", "passes"), [(None, 2), ([{"drop": ["id"]}], 1)])
def test_a_late_change_of_type_never_repeats_transforms(tmp_path, monkeypatch, transform, passes):
    monkeypatch.setattr(sources, "GUESS_BYTES", 0)
    (tmp_path / "in.csv").write_text("id,value\n" + "1,2\n" * 20_000 + "1,open\n")
    progress, tasks = Progress(), []
    progress.start = lambda task, steps: tasks.append(task)
    result = convert(tmp_path / "in.csv", tmp_path / "out.parquet", transform=transform, progress=progress)
    assert (result["passed"], len(tasks)) == (20_001, passes)
