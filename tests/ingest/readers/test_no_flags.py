"""Folders as people have them, ingested without a flag. `expected.json` has the right values, and why."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support import FIXTURES
from warehouse import Warehouse

pytestmark = pytest.mark.slow

FOLDERS = FIXTURES / "cases" / "no_flags"
CASES = json.loads((FOLDERS / "expected.json").read_text())


def set_apart(folder, place):
    """The cases share their losses, runtime and tracker id, so in one warehouse they would be one run."""
    run_id = f"{place:032x}"
    for pattern, key in (("*.json", "train_loss"), ("logging.jsonl", "loss")):
        losses = re.compile(rf'(?<="{key}": )[\d.]+')
        for saved in folder.rglob(pattern):
            saved.write_text(losses.sub(lambda loss: str(float(loss[0]) + place / 100), saved.read_text()))
    for run in list(folder.glob("mlruns/0/*/")):
        for loss in run.glob("metrics/train_loss"):
            loss.write_text(loss.read_text().replace(" 1.76 ", f" {1.76 + place / 100} "))
        run.rename(run.with_name(run_id))
    for store in folder.glob("mlflow.db"):
        with closing(sqlite3.connect(store)) as database, database:
            database.execute("UPDATE metrics SET value = value + ? WHERE key = 'train_loss'", [place / 100])
            for table in ("runs", "metrics", "params"):
                database.execute(f"UPDATE {table} SET run_uuid = ?", [run_id])


@pytest.fixture(scope="module")
def ingested(tmp_path_factory):
    root = tmp_path_factory.mktemp("no_flags")
    for place, name in enumerate(CASES):
        set_apart(shutil.copytree(FOLDERS / name, root / "in" / name / "a/b/c/d/project"), place)
    warehouse = Warehouse(root / "warehouse")
    result = warehouse.ingest(root / "in")
    assert not result.failed and not any(file.problems or file.rows_rejected for file in result.files)
    with warehouse.session() as session:
        yield session


def in_order(values):
    return sorted(values, key=lambda value: (value is None, value))


@pytest.mark.parametrize("name", CASES)
def test_the_right_values(name, ingested):
    """A key of `expect` is an SQL expression over `run_metrics`. A list gives one value for each run, in any order."""
    case = CASES[name]
    own = (
        f"run_metrics WHERE source_id IN (SELECT source_id FROM sources WHERE contains(path, '/in/{name}/'))"
    )
    assert len(ingested.select(f"SELECT 1 FROM {own}")) == case["runs"]
    columns = ", ".join(f"{expression} AS _{place}" for place, expression in enumerate(case["expect"]))
    found = ingested.select(f"SELECT {columns} FROM {own}").pl()
    for (expression, right), values in zip(case["expect"].items(), found, strict=True):
        rights = right if isinstance(right, list) else [right] * len(values)
        near = [
            pytest.approx(one, rel=0.02) if type(one) in (int, float) else one for one in in_order(rights)
        ]
        assert in_order(values) == near, f"{expression}: {case['why']}"
