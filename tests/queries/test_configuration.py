"""The schema alone says what a configuration is."""

import shutil
import subprocess
import sys

import pytest

from ingest.schema.runs import CONFIGURATION
from tests.ingest.readers.training.writers import megatron
from tests.support import ROOT, one, run, write_rows
from warehouse import Warehouse
from warehouse.sqlfiles.quoting import literal

BASE = run(
    num_gpus=16,
    num_nodes=2,
    batch_size=16,
    micro_batch_size=1,
    grad_accum=1,
    global_batch_size=16,
    etp_size=8,
)
TWO_VALUES = {"text": ("['a']", "['b']"), "int": (2, 4), "float": (0.5, 1.5), "bool": ("false", "true")}


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """For each column, two runs that differ only in it. The setting `case` names the column."""
    folder = tmp_path_factory.mktemp("twins")
    rows = [
        BASE | {"case": column.name, column.name: value, "tokens_per_second": rate}
        for column in CONFIGURATION
        for value, rate in zip(TWO_VALUES[column.type], (1000, 3000), strict=True)
    ]
    warehouse = Warehouse(folder / "warehouse")
    warehouse.ingest(write_rows(folder / "twins.csv", rows))
    return warehouse


@pytest.mark.slow
def test_runs_that_differ_in_one_column_are_two_configurations(twins):
    rates = (
        "SELECT settings['case'], list(tokens_per_second ORDER BY tokens_per_second) FROM configs GROUP BY 1"
    )
    assert dict(twins.sql(rates).rows()) == {column.name: [1000, 3000] for column in CONFIGURATION}
    assert one(twins, "SELECT count(DISTINCT config_id) FROM run_metrics") == 2 * len(CONFIGURATION)


@pytest.mark.parametrize("column", CONFIGURATION, ids=lambda column: column.name)
def test_they_are_one_pair_along_that_column(twins, column):
    pairs = twins.query("compare_pairs", axis=column.name, setting=f"case={column.name}")
    assert pairs.select("baseline", "candidate", "ratio").rows() == [(*map(str, TWO_VALUES[column.type]), 3)]


@pytest.mark.slow
def test_each_column_is_a_filter(twins):
    asked = " UNION ALL ".join(
        f"SELECT n_runs FROM failures(setting := 'case={each.name}', "
        f"{each.name} := {literal(TWO_VALUES[each.type][1])})"
        for each in CONFIGURATION
    )
    assert twins.sql(asked)["n_runs"].to_list() == [1] * len(CONFIGURATION)


@pytest.mark.slow
def test_an_absent_value_and_its_meaning_are_one_configuration(warehouse, load):
    spellings = {
        "tp": [{}, {"tp_size": 1}, {"tp_size": 1, "pp_size": 1}],
        "etp": [{"tp_size": 2}, {"tp_size": 2, "etp_size": 2}, {"tp_size": 2, "vp_size": 1}],
        "moe": [{}, {"fast_moe": 0}, {"is_published": False}],
        "roce": [{}, {"enable_roce": True}, {"enable_roce": False}],
    }
    rows = []
    for model, ways in spellings.items():
        same = run(model=model, num_gpus=8, num_nodes=1)
        rows += [
            same | way | {"dtype": "bf16", "tokens_per_second": rate}
            for way, rate in zip(ways, (1000, 1010, 2000), strict=True)
        ]
        rows.append(same | ways[0] | {"dtype": "fp8", "tokens_per_second": 1500})
    load(rows)
    compared = warehouse.query("compare", axis="dtype", by="model")
    assert compared["median_ratio"].to_list() == pytest.approx([1500 / 1010] * len(spellings))
    assert one(warehouse, "SELECT count(*) FROM configs") == 2 * len(spellings)


@pytest.mark.slow
def test_a_length_may_be_written_with_k(warehouse, load):
    load([run(seq_len=4096), run(seq_len=8192, tokens_per_second=900)])
    assert warehouse.query("fastest", seq_len="8k")["seq_len"].to_list() == [8192]
    assert warehouse.query("compare", axis="seq_len", baseline="8K")["candidate"].to_list() == ["4096"]
    assert one(warehouse, "SELECT seq_len FROM fastest(seq_len := '8k')") == 8192
    assert one(warehouse, "SELECT candidate FROM compare(axis := 'seq_len', baseline := '8k')") == "4096"


USE_A_NEW_COLUMN = """
from warehouse import Warehouse
from warehouse.engine import shell_file

shell_file.write = lambda snapshot: None
warehouse = Warehouse("store")
warehouse.ingest("table.csv")
for tiles in "24":
    warehouse.ingest(f"{tiles}.log", set={"model": "logged", "seq_len": "1024", "tiles": tiles})
print(warehouse.query("compare_pairs", axis="tiles")["model", "baseline", "candidate", "ratio"].rows())
print(warehouse.sql("SELECT model, tiles FROM configs WHERE settings_json = '{}' ORDER BY ALL").rows())
"""


@pytest.mark.slow
def test_a_new_column_is_one_edit_of_the_schema(tmp_path):
    for package in ("ingest", "queries", "warehouse"):
        shutil.copytree(ROOT / package, tmp_path / package)
    schema, before = tmp_path / "ingest/schema/runs.py", "    shared.SETTINGS,\n"
    schema.write_text(schema.read_text().replace(before, f'    count("tiles", "Tiles."),\n{before}'))
    write_rows(tmp_path / "table.csv", [run(tiles=2), run(tiles=4, tokens_per_second=3000)])
    for tiles, seconds in ((2, 2), (4, 1)):
        (tmp_path / f"{tiles}.log").write_text(megatron(seconds))
    printed = subprocess.check_output([sys.executable, "-c", USE_A_NEW_COLUMN], cwd=tmp_path, text=True)
    assert printed.splitlines() == [
        "[('logged', '2', '4', 2.0), ('m', '2', '4', 3.0)]",
        "[('logged', 2), ('logged', 4), ('m', 2), ('m', 4)]",
    ]
