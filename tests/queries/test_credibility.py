"""No answer rests on a figure that cannot be true, and a nominal rate stays apart from counted ones."""

import pytest

from tests.support import run, write_rows
from warehouse import Warehouse

pytestmark = pytest.mark.slow

# The model needs 6e9 FLOPs a token, and an H100 has 989.5e12 a second in bf16 and twice that in fp8.
SHAPE = {"name": "m", "active_matmul_parameters": 10**9, "num_layers": 1, "num_heads": 1, "head_size": 1}
NO_TOKENS = {"tokens_per_second": ""}
GPUS = {"num_gpus": 2, "gpu_power_avg_watts": 250}
CASES = {
    "below the peak": ({"dtype": "bf16", "tokens_per_second": 164_000}, True, "stated"),
    "above the peak": ({"dtype": "bf16", "tokens_per_second": 166_000}, False, "stated"),
    "below the highest peak": ({"tokens_per_second": 329_000}, True, "stated"),
    "above the highest peak": ({"tokens_per_second": 331_000}, False, "stated"),
    "above it by any method": ({"method": "", "tokens_per_second": 500_000}, False, "stated"),
    "on an unknown card": ({"gpu_model": "X1000", "tokens_per_second": 1e9}, True, "stated"),
    "as many as its samples hold": ({"samples_per_second": 0.977}, True, "stated"),
    "more than its samples hold": ({"samples_per_second": 0.244}, False, "stated"),
    "samples cut to a whole number": ({"samples_per_second": 1, "tokens_per_second": 2000}, True, "stated"),
    "more than the trainer's samples": ({"trainer_samples_per_second": 0.244}, False, "stated"),
    "stopped early": ({"trainer_samples_per_second": 0.244, "stop_after_seconds": 600}, True, "stated"),
    "memory of the card": ({"peak_memory_gib": 80}, True, "stated"),
    "more memory than the card": ({"peak_memory_gib": 120}, False, "stated"),
    "samples that may be short": ({**NO_TOKENS, "samples_per_second": 2}, True, "nominal"),
    "samples that must be short": ({**NO_TOKENS, "samples_per_second": 2000}, False, "nominal"),
    "packed samples": ({**NO_TOKENS, "samples_per_second": 2, "packing": True}, True, "packed"),
    "pretraining": ({**NO_TOKENS, "step_seconds": 2, "grad_accum": 1, "method": "pretrain"}, True, "packed"),
    "no length": ({**NO_TOKENS, "samples_per_second": 2, "seq_len": ""}, True, None),
}


def ingested(folder, rows):
    write_rows(folder / "runs.csv", rows)
    write_rows(folder / "models.csv", [SHAPE])
    warehouse = Warehouse(folder / "warehouse")
    warehouse.ingest(folder / "runs.csv", folder / "models.csv")
    return warehouse


def test_each_run_is_judged(tmp_path):
    warehouse = ingested(tmp_path, [run(run_name=name, **given) for name, (given, *_) in CASES.items()])
    rows = warehouse.sql("SELECT run_name, is_credible, tokens_basis, doubt FROM run_metrics").rows()
    assert {name: (is_credible, basis) for name, is_credible, basis, _ in rows} == {
        name: case[1:] for name, case in CASES.items()
    }
    assert all(doubt for _, is_credible, _, doubt in rows if not is_credible)
    listed = warehouse.query("doubts").filter(is_credible=False)["run_name"]
    assert set(listed) == {name for name, case in CASES.items() if not case[1]}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    def both(length, one, other):
        return [run(seq_len=length, kernel="a", **one), run(seq_len=length, kernel="b", **other)]

    def nominal(samples):
        return {**NO_TOKENS, "samples_per_second": samples}

    rows = [
        *both(100, {}, {"tokens_per_second": 1100, "gpu_compute_min_pct": 10, "gpu_compute_max_pct": 90}),
        run(seq_len=100, kernel="b", tokens_per_second=1e7),
        run(seq_len=100, kernel="a", **nominal(90)),
        *both(200, {}, {"tokens_per_second": 1e7}),
        *both(300, {}, nominal(30)),
        *both(400, nominal(10), nominal(50)),
    ]
    return ingested(tmp_path_factory.mktemp("mixed"), [row | GPUS for row in rows])


def test_a_configuration_has_the_median_of_its_best_credible_runs(mixed):
    sql = "SELECT tokens_per_second, n_measured, n_valid, tokens_basis, is_credible FROM configs WHERE seq_len < 300"
    assert mixed.sql(f"{sql} ORDER BY seq_len, settings_json").rows() == [
        (1000, 1, 2, "stated", True),
        (1100, 1, 2, "stated", True),
        (1000, 1, 1, "stated", True),
        (None, 0, 1, None, False),
    ]


def test_only_counted_credible_rates_are_paired_where_there_are_any(mixed):
    rows = mixed.query("compare", axis="kernel")
    assert rows["n_pairs", "median_ratio", "n_without_rate", "tokens_basis", "doubt"].rows() == [
        (1, 1.1, 3, "stated", "a straggler GPU")
    ]
    notes = " ".join(mixed.notes("compare", axis="kernel"))
    assert "not credible: 2 runs (the rate is above the card's peak FLOP/s)" in notes


def test_an_answer_on_nominal_rates_says_so(mixed):
    rows = mixed.query("compare", axis="kernel", seq_len=400)
    assert rows["median_ratio", "tokens_basis"].rows() == [(5, "nominal")]
    assert any("upper limit" in note for note in mixed.notes("compare", axis="kernel", seq_len=400))


def test_nominal_rates_have_rows_of_their_own(mixed):
    assert mixed.query("fastest")["tokens_per_second", "tokens_basis"].rows() == [
        (1100, "stated"),
        (20_000, "nominal"),
    ]
    assert mixed.query("energy")["n_runs", "tokens_basis"].rows() == [(4, "stated"), (4, "nominal")]


def test_a_count_with_padding_is_not_pooled_with_one_without(warehouse, load):
    def night(day, rate, is_padded, **changes):
        return run(
            measured_at=f"2026-01-0{day}", tokens_per_second=rate, counts_padding=is_padded or None, **changes
        )

    rows = [night(1, 1500, True), night(2, 1510, True), night(3, 1000, False), night(4, 1010, False)]
    load([*rows, night(1, 700, True, batch_size=4)], map={"counts_padding": "extra"})
    sql = "SELECT tokens_per_second, n_measured, tokens_basis FROM configs ORDER BY batch_size"
    assert warehouse.sql(sql).rows() == [(700, 1, "padded"), (1005, 2, "stated")]
    assert warehouse.query("history")["value"].to_list() == [None, None, 1000, 1010]


@pytest.mark.slow
@pytest.mark.parametrize("padded", [{"kernel": "b"}, {"batch_size": 16}, {"gpu_model": "H200"}])
def test_a_count_with_padding_never_beats_one_without(warehouse, load, padded):
    """3.6M tokens take an hour at the rate that counts no padding."""
    real = run(kernel="a", counts_padding=None, gpu_power_avg_watts=500)
    load(
        [real, real | {"tokens_per_second": 1500, "counts_padding": True} | padded],
        map={"counts_padding": "extra"},
    )
    assert warehouse.query("fastest")["value", "tokens_basis"].rows() == [(1000, "stated"), (1500, "padded")]
    assert any("counts padding" in note for note in warehouse.notes("fastest"))
    assert warehouse.query("energy")["tokens_per_joule"].to_list() == pytest.approx([2, 3])
    assert warehouse.query("plan", tokens="3.6M")["hours", "is_cheapest"].row(0) == (1, True)
    job = {"model": "m", "method": "full", "seq_len": 1024}
    assert warehouse.query("recommend", **job, tokens="3.6M")["hours"][0] == 1
    size = {"gpu_model": "H100-SXM", "num_gpus": 1, "batch_size": 8}
    assert warehouse.query("predict", **job, **size)["tokens_per_second"].to_list() == [1000]


@pytest.mark.slow
def test_a_nominal_rate_does_not_choose_the_batch_to_recommend(warehouse, load):
    load([run(), run(batch_size=16, tokens_per_second=None, samples_per_second=10)])
    rows = warehouse.query("recommend", model="m", method="full", seq_len=1024, tokens="3.6M")
    assert rows["tokens_per_second", "hours"].rows() == [(1000, 1)]


@pytest.mark.parametrize(
    ("question", "other"),
    [
        ("scaling", {"num_gpus": 4}),
        ("node_cost", {"num_nodes": 2}),
        ("versus_published", {"is_published": True}),
    ],
)
def test_a_count_with_padding_is_not_paired_with_one_without(warehouse, load, question, other):
    usual = run(num_gpus=2, num_nodes=1, is_published=False, counts_padding=None)
    changes = [{}, other, {"model": "padded"}, other | {"model": "padded", "counts_padding": True}]
    load([usual | change for change in changes], map={"counts_padding": "extra"})
    given = {"mode": "strong"} if question == "scaling" else {}
    assert set(warehouse.query(question, **given)["model"]) == {"m"}
