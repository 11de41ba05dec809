import pytest

from ingest.errors import UsageError
from tests.support import FIXTURES, run

pytestmark = pytest.mark.slow

# 3.6e9 tokens take 1e6 / rate hours.
TOKENS = "3.6B"


@pytest.fixture
def measured(warehouse, load):
    load(
        [
            run(num_gpus=1, tokens_per_second=10_000, gpu_power_avg_watts=500),
            run(num_gpus=1, batch_size=4, tokens_per_second=9_000),
            run(num_gpus=4, tokens_per_second=25_000, gpu_power_avg_watts=400),
            run(num_gpus=8, tokens_per_second=20_000),
            run(gpu_model="L40S", num_gpus=2, tokens_per_second=5_000),
        ]
    )
    return warehouse


def test_without_prices_the_cost_is_unknown_and_the_answer_says_how_to_add_them(measured):
    rows = measured.query("plan", tokens=TOKENS)
    assert rows.select("num_gpus", "hours", "gpu_hours", "kwh", "usd", "is_pareto").rows() == [
        (1, 100, 100, 50, None, True),
        (4, 40, 160, 64, None, True),
        (8, 50, 400, None, None, False),
        (2, 200, 400, None, None, False),
    ]
    assert rows.equals(measured.query("plan", tokens=3.6e9))
    assert "No price for H100-SXM, L40S" in measured.notes("plan", tokens=TOKENS)[1]


def test_the_newest_price_that_has_begun_decides_the_pareto_set(measured, load):
    header = "gpu_model,usd_per_gpu_hour,date\n"
    load(header + "H100-SXM,9,2020-01-01\nH100-SXM,3,2021-01-01\nH100-SXM,1,2999-01-01\n")
    assert measured.query("plan", tokens=TOKENS)["is_pareto"].to_list() == [True, True, False, None]
    load(header + "L40S,0.5,2021-01-01\n")
    rows = measured.query("plan", tokens=TOKENS).select("usd", "is_pareto", "is_cheapest").rows()
    assert rows == [(200, True, True), (300, True, False), (480, True, False), (1200, False, False)]
    cheapest = "Cheapest: full, length 1024, batch 8 on 2 × L40S, 200.0 hours and $200.00."
    assert cheapest in measured.notes("plan", tokens=TOKENS)


def test_a_deadline_drops_what_is_too_slow(measured):
    assert measured.query("plan", tokens=TOKENS, deadline_hours=50)["num_gpus"].to_list() == [4, 8]
    assert "The fastest needs 40.0 hours" in measured.notes("plan", tokens=TOKENS, deadline_hours=1)[0]
    with pytest.raises(UsageError, match="above 0"):
        measured.query("plan", tokens=0)


def test_a_nominal_rate_is_said_and_does_not_beat_a_counted_one(warehouse, load):
    nominal = {"tokens_per_second": "", "samples_per_second": 100}
    load([run(fast_kernels="liger", optim="paged"), run(num_gpus=2) | nominal])
    rows = warehouse.query("plan", tokens=TOKENS)
    assert rows.select("num_gpus", "tokens_basis", "is_cheapest", "setup").rows() == [
        (1, "stated", True, "fast_kernels=['liger'] optim=paged"),
        (2, "nominal", False, None),
    ]
    assert any("upper limit" in note for note in warehouse.notes("plan", tokens=TOKENS))


def test_a_rate_beyond_the_card_gives_no_plan_and_no_estimate(warehouse):
    warehouse.ingest(FIXTURES / "cases/tables/samples_at_max_length.csv")
    assert warehouse.query("plan", tokens="2B").is_empty()
    notes = " ".join(warehouse.notes("plan", tokens="2B"))
    assert "not credible: 1 run" in notes and "recommend" in notes
