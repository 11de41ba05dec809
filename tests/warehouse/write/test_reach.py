"""A write joins and derives only some runs. The result must be that of joining and deriving all."""

import shutil

import polars as pl
import pytest

from ingest.schema import TABLES
from tests.ingest.readers.run_folder import test_hf_folders
from tests.ingest.readers.run_folder.folders import console, folder, write
from tests.support import FIXTURES
from tests.warehouse.write import test_unsure_runs
from warehouse import Warehouse
from warehouse.sqlfiles.definitions import definitions
from warehouse.store.draft import Draft
from warehouse.write.resolve import joining
from warehouse.write.resolve.derived import derive
from warehouse.write.resolve.joining.reach import linked
from warehouse.write.resolve.selecting import Selector

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    root = tmp_path_factory.mktemp("reach")
    files = test_hf_folders.FILES | test_unsure_runs.FILES
    # Each case is a project of its own.
    write(root / "in", {f"{name.partition('/')[0]}/{name}": content for name, content in files.items()})
    shutil.copytree(FIXTURES / "sweeps/trl", root / "in/trl/trl")
    warehouse = Warehouse(root / "warehouse")
    warehouse.ingest(root / "in")
    return warehouse, root / "in"


def test_no_rule_joins_or_doubts_beyond_the_reach_of_a_change(loaded, tmp_path):
    draft = Draft(loaded[0].snapshot(), tmp_path)
    with Selector(draft) as selector:
        rows = selector.select(definitions("derived")["log_members"], {})
    readings = draft.read("trainer_logs").join(draft.read("sources", ["source_id", "path"]), on="source_id")
    expected, found = draft.read("log_members"), []
    while rows.height:
        is_changed = pl.col("row_key") == rows["row_key"][0]
        near = linked(readings.with_columns(is_changed=is_changed), expected.clear())
        found.append(joining.members(rows.join(near, on="row_key", how="semi"), set()))
        rows = rows.join(near, on="row_key", how="anti")

    def runs(members):
        own = members.sort("precedence").group_by("run_id").agg("log_key", pl.col("doubt").first().is_null())
        return sorted(own.drop("run_id").rows())

    assert len(found) > 5
    assert runs(pl.concat(found)) == runs(expected)


def test_small_writes_leave_the_tables_that_deriving_everything_gives(loaded, tmp_path):
    warehouse, tree = loaded
    untouched = set(warehouse.snapshot().parts("log_blocks"))
    warehouse.ingest(
        write(tmp_path / "new", folder("seed/c", 777.5, 9.9, loss_type="dft", logging_first_step=True))
    )
    assert untouched < set(warehouse.snapshot().parts("log_blocks"))
    shutil.rmtree(tree / "resumed/resumed/out/checkpoint-20")
    (tree / "tie/tie/y").rename(tree / "y")
    write(tree, {"below/below/late.log": console(304.0), "quiet/quiet/going.log": console(263.5, 7.0)})
    warehouse.ingest()
    warehouse.remove(tree / "seed/seed/b")

    stored, anew = (Draft(warehouse.snapshot(), tmp_path / name) for name in "ab")
    anew.derivations.clear()
    derive(anew)
    for name in (name for name, table in TABLES.items() if table.kind == "derived"):
        ours, theirs = (
            draft.read(name).with_columns(pl.col(pl.Float64).round_sig_figs(9)) for draft in (stored, anew)
        )
        assert pl.concat([ours, theirs]).unique(keep="none").rows(named=True) == [], name
