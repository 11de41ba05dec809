import json

import pytest

from tests.support import run

pytestmark = pytest.mark.slow


def test_each_doubt_is_raised_by_its_own_run_only(warehouse, load):
    load(
        [
            run(
                model="sound",
                num_gpus=2,
                tokens_per_second_per_gpu=500,
                trainer_tokens_per_second=1050,
                tflops_per_gpu=400,
                gpu_compute_min_pct=90,
                gpu_compute_max_pct=99,
            ),
            run(model="padded", trainer_tokens_per_second=18_000),
            run(model="straggler", num_gpus=8, gpu_compute_min_pct=45, gpu_compute_max_pct=90),
            run(model="too good", dtype="bf16", tflops_per_gpu=1500),
            run(model="contradicts", num_gpus=4, tokens_per_second_per_gpu=1000),
            *(run(model="repeated", tokens_per_second=rate) for rate in (1000, 1010, 600)),
        ]
    )
    rows = warehouse.query("doubts")
    assert rows.select("doubt", "model").rows() == [
        ("MFU above 100", "too good"),
        ("has a problem", "contradicts"),
        ("outlier among repeats", "repeated"),
        ("per-GPU rate contradicts total", "contradicts"),
        ("straggler GPU", "straggler"),
        ("trainer rate disagrees", "padded"),
    ]
    assert rows["ratio"].drop_nulls().to_list() == pytest.approx([1500 / 989, 0.6, 4, 0.5, 18], rel=1e-3)


def test_a_problem_in_a_log_is_a_doubt(warehouse, tmp_path):
    totals = {"epoch": 1.0, "train_loss": 1.5, "train_runtime": 100.0, "train_samples_per_second": 8.0}
    (tmp_path / "train_results.json").write_text(json.dumps(totals | {"num_input_tokens_seen": 5000}))
    warehouse.ingest(tmp_path / "train_results.json", set={"model": "m", "seq_len": "1024"})
    ((doubt, figures, observed),) = warehouse.query("doubts")["doubt", "figures", "observed"].rows()
    assert (doubt, observed) == ("has a problem", None)
    assert "resumed" in figures
