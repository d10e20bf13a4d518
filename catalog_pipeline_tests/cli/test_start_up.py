import subprocess
import sys

import pyarrow.csv
import pyarrow.parquet
import pytest

HEAVY = {
    *(
        "alembic",
        "chardet",
        "dagster",
        "duckdb",
        "faker",
        "fastapi",
        "fastavro",
        "httpx",
        "jsonschema",
        "lxml",
    ),
    *("lxml", "pandas", "phonenumbers", "presidio_analyzer", "rich", "spacy", "sqlalchemy", "yaml"),
}
LISTING = (
    "import atexit, sys; from catalog_pipeline.cli import main; "
    "atexit.register(lambda: print(*sys.modules, file=open('modules', 'w'), flush=True)); main()"
)


@pytest.mark.parametrize(
    "command",
    [
        "mask customers.csv --out copies",
        "mask customers.parquet --out copies",
        "scan customers.csv",
        "convert customers.csv out.parquet",
    ],
)
def test_a_plain_command_loads_no_heavy_library(key, tmp_path, command):
    rows = (f"{n},Una,Brandl,una{n}@example.org,free,2024-01-{n % 28 + 1:02}\n" for n in range(1, 60))
    table = tmp_path / "customers.csv"
    table.write_text("customer_id,first_name,last_name,email,plan,signup_date\n" + "".join(rows))
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(table), table.with_suffix(".parquet"))
    subprocess.run([sys.executable, "-c", LISTING, *command.split()], cwd=tmp_path, check=True)
    assert not HEAVY.intersection((tmp_path / "modules").read_text().split())
