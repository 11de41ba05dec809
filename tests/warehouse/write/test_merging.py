"""Another warehouse is loaded like a file."""

import shutil

import pytest

from tests.ingest.readers.run_folder.folders import console, folder, write
from tests.support import ROOT, one, run, write_rows
from warehouse import TunehouseError, Warehouse

pytestmark = pytest.mark.slow

RUNS = "SELECT coalesce(runtime_seconds, tokens_per_second), is_excluded, run_id FROM run_metrics ORDER BY 1"
COUNTS = (
    "SELECT (SELECT count(*) FROM steps), (SELECT count(*) FROM prices), (SELECT count(*) FROM exclusions)"
)


def listing(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def table(path, *rates):
    return write_rows(path, [run(tokens_per_second=rate) for rate in rates])


def figures(warehouse):
    return [row[:2] for row in warehouse.sql(RUNS).rows()]


def test_merging_again_and_back_adds_each_run_once_and_remove_undoes_it(warehouse, tmp_path):
    # The repeat in their `out` has the seed of ours, and so the id.
    both = folder("both", 300.5, 5.0) | {"logs/both.log": console(300.5, 5.0)}
    ours = write(tmp_path / "ours", both | folder("out", 310.5))
    there = write(
        tmp_path / "there",
        both | folder("out", 320.5) | {"prices.csv": "gpu_model,usd_per_gpu_hour\nh100,2\n"},
    )
    warehouse.ingest(ours, table(ours / "r.csv", 1, 2))
    theirs = Warehouse(tmp_path / "their warehouse")
    theirs.ingest(there, table(there / "r.csv", 2, 3))
    theirs.exclude(
        *(run_id for figure, _, run_id in theirs.sql(RUNS).rows() if figure in (2, 320.5)), reason="noisy"
    )
    before, counts, files = warehouse.sql(RUNS).rows(), one(warehouse, COUNTS), listing(theirs.path)

    assert warehouse.ingest(theirs.path).added == {"runs": 2, "prices": 1}
    merged = [(1, False), (2, True), (3, False), (300.5, False), (310.5, False), (320.5, True)]
    assert (figures(warehouse), listing(theirs.path)) == (merged, files)
    assert {row[2] for row in before} < set(warehouse.sql(RUNS)["run_id"])
    origin = "SELECT path, seq_len FROM runs JOIN sources USING (source_id) WHERE runtime_seconds = 320.5"
    assert one(warehouse, origin) == (f"{theirs.path}{there}/out/trainer_state.json", 128)
    assert str(theirs.path) in warehouse.ingest().unchanged

    theirs.ingest(table(there / "r.csv", 2, 3, 4))
    assert theirs.ingest(warehouse.path).added == {"runs": 2}
    assert warehouse.ingest().added == {"runs": 1}
    assert figures(warehouse) == figures(theirs) == sorted([*merged, (4, False)])
    assert warehouse.check().is_sound and theirs.check().is_sound

    warehouse.remove(theirs.path)
    assert (warehouse.sql(RUNS).rows(), one(warehouse, COUNTS)) == (before, counts)
    assert warehouse.check().is_sound


def test_earlier_formats_are_merged_whole_and_left_as_they_are(warehouse, tmp_path):
    names = ("format_1", "format_2")
    old = [
        Warehouse(shutil.copytree(ROOT / "tests/project" / name / "warehouse", tmp_path / name))
        for name in names
    ]
    ids = "SELECT run_id, is_excluded FROM run_metrics"
    expected, files = (
        sorted(row for each in old for row in each.sql(ids).rows()),
        [listing(each.path) for each in old],
    )
    warehouse.ingest(*(each.path for each in old))
    assert sorted(warehouse.sql(ids).rows()) == expected
    assert one(warehouse, "SELECT (SELECT count(*) FROM jobs), (SELECT count(*) FROM recipes)") == (1, 1)
    assert [listing(each.path) for each in old] == files


def test_the_examples_stay_out_and_a_warehouse_cannot_load_itself(load, warehouse, examples):
    load([run()])
    assert warehouse.ingest(examples.path).added == {}
    with pytest.raises(TunehouseError, match="this very warehouse"):
        warehouse.ingest(warehouse.path)


def test_a_runner_that_starts_afresh_each_time_loses_nothing(warehouse, tmp_path):
    for rate in (1, 2):
        shutil.rmtree(tmp_path / "runner", ignore_errors=True)
        Warehouse(tmp_path / "runner").ingest(table(tmp_path / "r.csv", rate))
        warehouse.ingest(tmp_path / "runner")
    assert figures(warehouse) == [(1, False), (2, False)]
