"""The pages that NVIDIA, MosaicML, Google and Meta publish, against answers worked out by other scripts."""

from collections import defaultdict
from pathlib import Path

import polars as pl
import pytest

from ingest.vocabulary.names import canonical
from tests.support import one, read_rows, shared
from warehouse import Warehouse

# What only each page's prose says.
STATED = {
    "nemo_24.07_dgx_h100_fp8.md": {"gpu_model": "DGX-H100", "dtype": "fp8", "framework_version": "24.07"},
    "megatron_bridge_archive_25.09-26.06.md": {"dtype": "fp8"},
    "dgxc_gpt3_175b_h100_weak_scaling.md": {"model": "gpt3-175b", "method": "pretrain"},
    # Nothing on it speaks of training, so it loads only by its name.
    "torchtitan_llama3.1_8b_h200_fp8.md": {},
}


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("published"))
    warehouse.ingest(shared("public/tables"), shared("public/recipes/2025-09"))
    for name, stated in STATED.items():
        warehouse.ingest(shared(f"public/tables/{name}"), set=stated)
    return warehouse


def their_key(line):
    names = (
        canonical(*pair)
        for pair in zip(
            ("model", "method", "gpu_model"), (line["model"], line["task"], line["system"]), strict=True
        )
    )
    return line["release"], *names, float(line["tokens_per_s_per_gpu"].split()[0])


def our_key(row, rate):
    return row["framework_version"], row["model"], row["method"], row["gpu_model"], rate


@pytest.mark.slow
def test_every_row_is_loaded_as_a_configuration_of_its_own(published):
    sql = "SELECT path, count(DISTINCT config_id) FROM run_metrics JOIN sources USING (source_id) GROUP BY 1"
    assert {Path(path).name: count for path, count in published.sql(sql).rows()} == {
        "dgxc_gpt3_175b_h100_weak_scaling.md": 10,
        "llm_foundry_mpt.md": 216,
        "maxtext_tpu.md": 34,
        "megatron_bridge_26.08.md": 18,
        # 15 of its rows hold a second run.
        "megatron_bridge_archive_25.09-26.06.md": 260 + 15,
        "nemo_24.07_dgx_h100_fp8.md": 18,
        "torchtitan_64xa100.md": 8,
        "torchtitan_llama3.1_8b_h200_fp8.md": 2,
    }
    assert one(published, "SELECT count(*) FROM rejects") == 0
    assert one(published, "SELECT count(*), bool_and(is_published AND is_valid) FROM runs") == (581, True)


def test_the_odd_layouts_keep_their_figures(published):
    columns = "num_gpus, tflops_per_gpu, reported_mfu_pct"
    wide = f"SELECT {columns} FROM runs WHERE model = '128b' AND source_gpu_model = '32x v5e-256'"
    assert one(published, wide) == (8192, 91, 46.25)
    assert one(published, f"SELECT {columns} FROM runs WHERE source_gpu_model = 'v5p-12288'") == (
        6144,
        304,
        66.23,
    )
    weak = "SELECT list(round(efficiency_pct, 1) ORDER BY dtype) FROM scaling WHERE mode = 'weak' AND num_gpus = 2048"
    assert one(published, weak) == [97.9, 94.4]


def test_foundrys_best_curves(published):
    points = published.sql("FROM scaling WHERE mode = 'best' AND model LIKE 'mpt-%'").to_dicts()
    ours = {(p["gpu_model"], p["dtype"], p["model"], p["seq_len"], p["num_gpus"]): p for p in points}
    for line in read_rows(shared("public/expected/foundry_curves.csv")):
        names = (
            canonical("gpu_model", line["gpu"]),
            canonical("dtype", line["precision"]),
            f"mpt-{line['model']}",
        )
        point = ours.pop((*names, int(line["seq_len"]), int(line["num_gpus"])))
        assert point["tokens_per_second"] == float(line["tokens_per_s"])
        assert point["efficiency_pct"] == pytest.approx(100 * float(line["efficiency_vs_smallest"]), abs=0.01)
    # The file leaves out the three curves that have only two points.
    assert (len(ours), len({point["curve_id"] for point in ours.values()})) == (6, 3)


def test_the_flop_formula_against_nvidias_figures(published):
    rows = published.sql("FROM run_metrics").to_dicts()
    ours = {our_key(row, row["tokens_per_second_per_gpu"]): row for row in rows}
    errors = []
    for line in read_rows(shared("public/expected/published_flops.csv")):
        row = ours[their_key(line)]
        errors.append(
            100
            * (row["flops_per_token"] * row["tokens_per_second_per_gpu"] / 1e12 / row["tflops_per_gpu"] - 1)
        )
        assert errors[-1] == pytest.approx(float(line["err_pct_causal"]), abs=0.011), line
    assert (sum(abs(error) <= 2 for error in errors), len(errors)) == (152, 169)


def test_results_meet_their_recipes(published):
    pairs = published.query("recipe_results", all_results=True).filter(
        pl.col("num_gpus") == pl.col("result_num_gpus")
    )
    ours = defaultdict(list)
    for row in pairs.filter(pl.col("framework_version").is_not_null()).to_dicts():
        rate = row["tokens_per_second_per_gpu"] or row["nearest_tokens_per_second_per_gpu"]
        ours[our_key(row, rate)].append(row["differences"] or "")
    in_brackets = set()
    for line in read_rows(shared("public/expected/published_to_recipes_2025-09.csv")):
        differences = ours.pop(their_key(line))
        same_dtype = not all(text.startswith("dtype") for text in differences)
        match = (
            "exact" if "" in differences else "same_dtype_config_differs" if same_dtype else "dtype_differs"
        )
        assert match == line["match"], line
        in_brackets |= {float(rate.strip("()")) for rate in line["tokens_per_s_per_gpu"].split()[1:]}
    assert {key[-1] for key in ours} == in_brackets


@pytest.mark.slow
def test_regressions_run_across_the_releases(published):
    found = published.query("regressions").select("model", "gpu_model", "baseline", "candidate", "ratio")
    assert sorted(found.rows()) == [
        ("gpt-oss-120b", "GB200", "26.06", "26.06.01", pytest.approx(18304 / 28947)),
        ("gpt-oss-120b", "GB300", "26.06", "26.06.01", pytest.approx(20288 / 33166)),
    ]
