"""Runs from logs that the first release stored keep their ids, whether or not their files are still there."""

import shutil

import pytest

from tests.ingest.readers.run_folder.folders import console, folder, write
from tests.ingest.readers.training.test_console import FILES
from tests.ingest.readers.training.writers import megatron, megatron_header
from tests.support import FIXTURES, write_as_format_1
from warehouse import Warehouse

GROWING = {
    "grew/megatron.log": megatron_header() + megatron(1.7, 40, clock=0),
    "grew/hf.log": console(270.5, 2.5),
}
IDS = "SELECT run_id FROM runs ORDER BY 1"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    root = tmp_path_factory.mktemp("format 1")
    files = shutil.copytree(FIXTURES / "hf_tiny", root / "in" / "hf_tiny").parent
    whole = write(root / "whole", GROWING)
    write(files, FILES | folder("tuned") | {"tuned.log": console(260.1234)})
    write(
        files,
        {
            name: text[: text.index("\r" if "hf" in name else "\n", len(text) * 6 // 10) + 1]
            for name, text in GROWING.items()
        },
    )
    ingest = f"warehouse.ingest({str(files)!r})"
    grow = f"import shutil; shutil.copytree({str(whole)!r}, {str(files)!r}, dirs_exist_ok=True)"
    write_as_format_1(root / "warehouse", ingest, grow, ingest)
    return root, Warehouse(root / "warehouse").sql(IDS)["run_id"].to_list()


@pytest.mark.slow
def test_the_runs_stay_in_the_upgrade_and_gain_facts_when_their_files_are_read_again(stored):
    root, ids = stored
    warehouse = Warehouse(root / "warehouse")
    warehouse.check(repair=True)
    assert warehouse.sql(IDS)["run_id"].to_list() == ids
    assert warehouse.sql("SELECT count(DISTINCT run_id) FROM run_facts").item() > len(ids) * 0.9
    warehouse.ingest()
    now = set(warehouse.sql(IDS)["run_id"])
    # That release had counted grew/hf.log twice, as it was cut before a progress bar, and had taken the two
    # launches of relaunched.log for one run.
    launches = warehouse.sql(
        "SELECT run_id FROM runs JOIN sources USING (source_id) WHERE path LIKE '%relaunched.log'"
    )
    assert (len(set(ids) - now), len(launches), len(now - set(ids))) == (1, 2, 1)
    assert now - set(ids) < set(launches["run_id"])
    assert warehouse.sql(
        "SELECT model, seq_len, step_seconds FROM runs WHERE run_name = 'tuned' AND method = 'lora'"
    ).rows() == [("tiny", 128, 5)]
