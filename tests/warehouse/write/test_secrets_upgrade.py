"""The upgrade takes secrets out of every snapshot, and keeps every run. The secrets are made up."""

import pytest

from tests.ingest.test_private_and_unmeasured import PRIVATE, files_that_hold
from tests.support import run, write_as_format_1, write_rows
from warehouse.store import disk

pytestmark = pytest.mark.slow
RUNS = "SELECT run_id, model, tokens_per_second FROM runs WHERE model <> 'new' ORDER BY 1"


def test_an_old_warehouse_is_cleaned_whole_even_if_the_first_try_is_cut_off(warehouse, tmp_path, monkeypatch):
    gone = write_rows(
        tmp_path / "gone.csv", [run(**PRIVATE, prompt="say opensesame", num_gpus=n) for n in (1, 2, "x")]
    )
    kept = write_rows(tmp_path / "kept.csv", [run(model="k", **PRIVATE)])
    write_as_format_1(
        warehouse.path,
        f"warehouse.ingest({str(gone)!r})",
        f"warehouse.ingest({str(kept)!r}, set={{'api_key': 'opensesame'}})",
    )
    gone.unlink()
    before = warehouse.sql(RUNS).rows()
    assert len(before) == 3
    new = write_rows(tmp_path / "new.csv", [run(model="new")])
    warehouse.ingest(new, dry_run=True)
    assert len(files_that_hold(warehouse.path, "opensesame")) > 3

    def replace(path, data, real=disk.replace):
        if path.parent.name == "000002" and path.name == "manifest.json":
            raise OSError("no space")
        real(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(disk, "replace", replace)
        warehouse.ingest(new)
    warehouse.ingest(kept)
    assert files_that_hold(warehouse.path, "opensesame") == []
    assert warehouse.sql(RUNS).rows() == before

    warehouse.rollback(2)
    assert (warehouse.sql(RUNS).rows(), warehouse.sql("FROM rejects").height) == (before, 1)
    assert warehouse.check().problems == []
