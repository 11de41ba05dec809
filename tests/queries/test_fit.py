"""`fit`, `min_gpus`, `max_batch`, `fit_map`, `failures` and `coverage`."""

import pytest

from ingest.errors import UsageError
from tests.support import run, shared, write_rows
from warehouse import Warehouse

pytestmark = pytest.mark.slow


def tried(model, gpus, length, batch, ran, **changes):
    sizes = {"num_gpus": gpus, "seq_len": length, "batch_size": batch}
    return run(model=model, **sizes, is_valid=ran, tokens_per_second=1000 if ran else None) | changes


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    rows = [
        tried("m", 4, 2048, 16, True),
        tried("m", 4, 2048, 64, False),
        tried("m", 2, 2048, 16, False),
        tried("m", 4, 512, 2, False),
        tried("m", 1, 8192, 512, True, is_published=True),
        tried("flaky", 1, 1024, 8, True),
        tried("flaky", 1, 1024, 8, False),
        tried("flaky", 1, 1024, 2, False),
        tried("crashed", 1, 1024, 8, False, failure_reason="NCCL timeout"),
        tried("split", 8, 1024, 2, True, tp_size=4),
        tried("holes", 1, 512, 1, True),
        tried("holes", 2, 1024, 2, True),
        tried("holes", 2, 1024, 4, False, failure_reason="out of memory"),
        tried("layouts", 8, 1024, 8, True, tp_size=2, zero_stage=1),
        tried("layouts", 8, 1024, 8, False, tp_size=1, zero_stage=1),
        tried("layouts", 8, 1024, 4, False, tp_size=2, zero_stage=0),
        tried("experts", 1, 1024, 8, True, fast_moe=1),
        tried("experts", 2, 512, 2, False, fast_moe=1),
        tried("experts", 2, 1024, 4, True, fast_moe=2),
    ]
    folder = tmp_path_factory.mktemp("trials")
    warehouse = Warehouse(folder / "warehouse")
    warehouse.ingest(write_rows(folder / "runs.csv", rows))
    return warehouse


def fit(warehouse, model, gpus, length, batch, **filters):
    sizes = {"num_gpus": gpus, "seq_len": length, "batch_size": batch}
    (row,) = warehouse.query("fit", model=model, **sizes, is_published=False, **filters).rows(named=True)
    return row


@pytest.mark.parametrize(
    ("size", "verdict", "evidence"),
    [
        ((4, 2048, 16), "ran", (4, 2048, 16)),
        ((4, 2048, 64), "failed", (4, 2048, 64)),
        ((4, 512, 2), "impossible", None),
        ((8, 512, 4), "impossible", None),
        ((8, 1024, 32), "likely fits", (4, 2048, 16)),
        ((4, 4096, 128), "likely fails", (4, 2048, 64)),
        ((1, 2048, 8), "likely fails", (2, 2048, 16)),
        ((4, 2048, 32), "untested", None),
        # The impossible run is easier than this one, and says nothing of it.
        ((1, 512, 1), "untested", None),
    ],
)
def test_the_six_verdicts_and_their_evidence(trials, size, verdict, evidence):
    row = fit(trials, "m", *size)
    sizes = trials.sql("SELECT num_gpus, seq_len, batch_size FROM runs WHERE run_id = ?", [row["run_id"]])
    assert (row["verdict"], row["conflict"]) == (verdict, None)
    assert sizes.rows() == ([evidence] if evidence else [])


@pytest.mark.parametrize("other", [{"model": "n"}, {"method": "lora"}, {"gpu_model": "H200"}])
def test_nothing_is_inferred_across_model_method_or_gpu(trials, other):
    asked = {"model": "m", "num_gpus": 4, "seq_len": 2048, "batch_size": 16} | other
    assert trials.query("fit", **asked).select("verdict", "n_runs").rows() == [("untested", 0)]


def test_a_published_run_has_a_verdict_of_its_own(trials):
    rows = trials.query("fit", model="m", num_gpus=4, seq_len=2048, batch_size=64)
    assert rows.select("is_published", "verdict").rows() == [(False, "failed"), (True, "likely fits")]


@pytest.mark.parametrize(
    ("batch", "verdict", "conflict"),
    [
        (8, "ran", "an easier one failed"),
        (4, "likely fits", "an easier one failed"),
        (2, "failed", "a harder one ran"),
    ],
)
def test_conflicting_evidence_is_named(trials, batch, verdict, conflict):
    row = fit(trials, "flaky", 1, 1024, batch)
    assert row["verdict"] == verdict
    assert row["conflict"].startswith(conflict)
    assert row["conflict_run_id"] not in (None, row["run_id"])


def test_a_crash_says_nothing_of_memory_and_replicas_need_not_be_single_gpus(trials):
    assert fit(trials, "crashed", 1, 1024, 16)["verdict"] == "untested"
    assert fit(trials, "split", 16, 1024, 4)["verdict"] == "likely fits"


def test_a_full_gpu_is_known_in_any_wording_and_outweighs_a_crash(warehouse, load):
    reasons = {
        "a": "CUDA OOM",
        "b": "torch.OutOfMemoryError",
        "c": "Out Of Memory",
        "host": "out of memory on the host",
        "room": "no room on the disk",
    }
    load([tried(model, 1, 1024, 8, False, failure_reason=reason) for model, reason in reasons.items()])
    verdicts = [fit(warehouse, model, 1, 1024, 16)["verdict"] for model in reasons]
    assert verdicts == ["likely fails"] * 3 + ["untested"] * 2
    load([tried("a", 1, 1024, 8, False, failure_reason="NCCL timeout"), tried("a", 1, 2048, 4, True)])
    holes = warehouse.query("coverage", model="a", batch_size=8, likely_fails=True)
    assert holes.select("seq_len", "verdict").rows() == [(2048, "likely fails")]


def test_a_published_run_does_not_colour_a_users_map(warehouse, load):
    load([tried("m", 1, 1024, 8, False), tried("m", 1, 1024, 8, True, is_published=True)])
    assert warehouse.query("fit_map").select("outcome", "n_runs").rows() == [("failed", 1)]
    assert warehouse.query("fit_map", is_published=True).select("outcome", "n_runs").rows() == [("ran", 1)]


@pytest.mark.parametrize(
    ("model", "size", "named", "verdict"),
    [
        ("layouts", (8, 1024, 8), {"tp_size": 1}, "failed"),
        ("layouts", (8, 1024, 8), {"tp_size": 2}, "ran"),
        ("layouts", (8, 1024, 8), {"tp_size": 2, "setting": "zero_stage=1"}, "ran"),
        (
            "layouts",
            (8, 1024, None),
            {"tp_size": 2, "setting": "zero_stage=1", "micro_batch_size": 1},
            "likely fits",
        ),
        ("layouts", (8, 1024, 2), {"tp_size": 4}, "untested"),
        ("layouts", (8, 1024, 8), {"tp_size": 3}, "impossible"),
        ("experts", (2, 1024, 8), {}, "untested"),
        ("experts", (2, 1024, 4), {"fast_moe": 2}, "ran"),
        ("experts", (4, 256, 4), {"fast_moe": 1}, "likely fails"),
        ("experts", (1, 2048, 8), {"fast_moe": 1}, "untested"),
        ("experts", (2, 1024, 4), {"fast_moe": 4}, "impossible"),
    ],
)
def test_the_layout_and_fast_moe_can_be_named(trials, model, size, named, verdict):
    row = fit(trials, model, *size, **named)
    assert row["verdict"] == verdict
    if named == {"tp_size": 2}:
        assert "zero_stage=1" in row["setup"]
        assert row["conflict"].endswith("with zero_stage=0")


@pytest.mark.parametrize(
    ("gpus", "length", "verdict", "largest"),
    [
        (4, "2k", "ran", 16),
        (8, 1024, "likely fits", 32),
        (2, 2048, "failed", None),
        (4, 4096, "untested", None),
    ],
)
def test_without_a_batch_it_gives_the_largest_that_fits(trials, gpus, length, verdict, largest):
    row = fit(trials, "m", gpus, length, None)
    assert (row["verdict"], row["max_batch_size"]) == (verdict, largest)


def test_the_real_sweep_shows_what_its_answers_rest_on(warehouse):
    warehouse.ingest(shared("public/sweeps/llmfinetuningbench_63_rows.csv"))
    (row,) = warehouse.query("min_gpus", model="llama3.1-70b", method="full").rows(named=True)
    assert (row["min_num_gpus"], round(row["tokens_per_second_per_gpu"])) == (16, 40)
    assert "paged_adamw" in row["setup"]
    assert warehouse.query("plan", tokens="1B", model="llama3-70b").is_empty()
    assert "not credible: 3 runs" in " ".join(warehouse.notes("plan", tokens="1B", model="llama3-70b"))


def test_a_real_size_that_fits_only_with_sharding_says_so(warehouse):
    warehouse.ingest(shared("public/sweeps/nanotron_h100.csv"), set={"gpu_model": "H100-SXM"})
    rows = [
        fit(warehouse, "8.86G", 16, 4096, 8, tp_size=2, pp_size=1, setting=setting)
        for setting in (None, "zero_stage=0", "zero_stage=1")
    ]
    assert [row["verdict"] for row in rows] == ["ran", "failed", "ran"]
    assert "zero_stage=1" in rows[0]["setup"]
    assert "zero_stage=0" in rows[0]["conflict"]


def test_a_size_below_one_is_refused(trials):
    with pytest.raises(UsageError, match="at least 1"):
        fit(trials, "m", 0, 1024, 8)


def test_lora_fitting_on_16_gpus_does_not_make_full_tuning_fit(examples):
    verdicts = examples.query("fit", model="llama3.1-70b", num_gpus=16, seq_len=1024, batch_size=32)
    assert verdicts.select("method", "verdict").rows() == [("full", "likely fails"), ("lora", "ran")]
    fewest = examples.query("min_gpus", model="llama3.1-70b")
    assert fewest.select("min_num_gpus", "failed_num_gpus", "n_runs").rows() == [(None, 16, 7), (16, None, 1)]


def test_the_fewest_gpus_come_with_the_nearest_failure(trials):
    rows = trials.query("min_gpus", model="m").select("min_num_gpus", "failed_num_gpus", "is_published")
    assert rows.rows() == [(4, 2, False), (1, None, True)]


def test_the_largest_granite_batch(examples):
    rows = examples.query("max_batch", model="granite-3.1-8b-instruct")
    found = rows.select("seq_len", "max_batch_size", "first_failed_batch_size").rows()
    assert found == [(4096, 128, None)] * 2 + [(8192, 64, 128)] * 2


def test_a_batch_sweep_may_keep_the_samples_of_a_step(warehouse, load):
    load([tried("m", 1, 512, batch, batch in (1, 4), global_batch_size=64) for batch in (1, 2, 4, 8, 16)])
    rows = warehouse.query("max_batch").select(
        "max_batch_size", "first_failed_batch_size", "n_smaller_failed"
    )
    assert rows.rows() == [(4, 8, 1)]


def test_failures_are_counted_by_any_axis(examples, trials):
    counts = ("breakdown", "n_ran", "n_impossible", "n_failed")
    assert examples.query("failures", by="framework").select(counts).row(0) == ("fms-hf-tuning", 12, 0, 88)
    rows = trials.query("failures", by="num_gpus", model="m", is_published=False)
    assert rows.select(*counts, "failed_pct").rows() == [("2", 0, 0, 1, 100), ("4", 1, 1, 1, 50)]
    assert trials.query("failures", by="all")["n_out_of_memory"].to_list() == [1, 0]
    with pytest.raises(UsageError, match="gpu_model"):
        trials.query("failures", by="gpu_modl")


def test_holes_are_the_possible_combinations_never_tried(trials):
    def holes(**params):
        rows = trials.query("coverage", model="holes", **params)
        return rows.select("verdict", "num_gpus", "seq_len", "batch_size").rows()

    open_ones = [(1, 512, 2), (1, 512, 4), (1, 1024, 1), (2, 512, 4)]
    assert holes() == [*(("untested", *size) for size in open_ones), ("likely fits", 2, 512, 2)]
    assert holes(likely_fails=True)[5:] == [("likely fails", 1, 1024, 2), ("likely fails", 1, 1024, 4)]
