import json
from itertools import product

import pytest

from ingest.errors import UsageError
from tests.queries.prediction.cluster import GPUS, MISTRAL, memory, rate

pytestmark = pytest.mark.slow

JOB = {"model": "mistral-7b", "seq_len": 4096, "tokens": "1B"}


def hours_and_usd(gpu, count, batch):
    hours = 1e9 / 3600 / rate(MISTRAL, gpu, count, 4096, batch)
    return hours, hours * count * GPUS[gpu][3]


@pytest.mark.parametrize("deadline", [1000, 18])
def test_the_first_row_is_near_the_true_best(measured, deadline):
    options = [
        hours_and_usd(gpu, count, count * each)
        for gpu, count, each in product(GPUS, (1, 2, 4, 8), (1, 2, 4, 8, 16))
        if memory(MISTRAL, count, 4096, count * each) < GPUS[gpu][2]
    ]
    rows = measured.query("recommend", **JOB, deadline_hours=deadline).rows(named=True)
    first = rows[0]
    hours, usd = hours_and_usd(first["gpu_model"], first["num_gpus"], first["batch_size"])
    assert usd <= 1.1 * min(cost for time, cost in options if time <= deadline)
    assert (first["hours"], first["usd"]) == pytest.approx((hours, usd), rel=0.15)
    assert memory(MISTRAL, first["num_gpus"], 4096, first["batch_size"]) < GPUS[first["gpu_model"]][2]
    assert [row["place"] for row in rows] == list(range(1, len(rows) + 1))
    for row in rows:
        assert row["basis"].startswith("prediction")
        assert row["low_usd"] < row["usd"] < row["high_usd"]
        assert row["hours"] <= deadline


def test_an_option_at_the_edge_of_its_limits_says_so(measured):
    given = {**JOB, "gpu_model": "A100-SXM-80GB", "max_gpus": 2}
    row = measured.query("recommend", **given).filter(num_gpus=2).row(0, named=True)
    limits = {"deadline_hours": row["hours"] * 1.001, "budget_usd": row["usd"] * 1.001}
    warnings = measured.query("recommend", **given, **limits)["warning"]
    assert warnings.to_list() == ["may miss the deadline; may pass the budget"]


def test_without_a_model_each_measured_one_gets_a_list(measured):
    rows = measured.query("recommend", tokens="1B", top=99)
    assert rows.select("model", "seq_len").n_unique() == 8
    assert (rows["is_predicted"] == (rows["basis"] != "measured")).all()
    assert rows.filter(basis="measured")["low_hours"].is_null().all()
    assert rows.filter(basis="measured").height > 0
    unsure = rows["warning"].str.contains("may not fit").fill_null(False)
    assert (unsure == (rows["fit_verdict"] == "unsure")).all()


def test_no_option_says_why(measured):
    assert "The fastest option needs" in measured.notes("recommend", **JOB, deadline_hours=1, max_gpus=8)[0]
    with pytest.raises(UsageError, match="seq_len is required"):
        measured.query("recommend", model="mistral-7b", tokens="1B")


def test_the_examples_give_a_plain_layout_within_the_card(examples):
    rows = examples.query("recommend", model="qwen2.5-14b", seq_len=4096, tokens="2B", top=99)
    assert rows["num_gpus"][0] <= 8
    assert 8 in rows.filter(gpu_model="H100-SXM", fit_verdict="fits")["num_gpus"]
    assert set(rows["tp_size"]) == set(rows["pp_size"]) == {1}
    assert rows["headroom_gib"].min() > 0
    assert rows["step_tokens"].max() <= 2**20


def test_of_predictions_that_cost_the_same_the_fewest_gpus_come_first(measured):
    rows = measured.query("recommend", **JOB, gpu_model="A100-SXM-80GB", max_gpus=512, top=99)
    alike = rows.filter(rows["usd"] <= 1.05 * rows["usd"].min())["num_gpus"]
    assert len(alike) > 1
    assert rows["num_gpus"][0] <= alike.min()


@pytest.mark.parametrize(("model", "method"), [("llama3.1-70b", "full"), ("qwen3-30b-a3b", "lora")])
def test_the_first_day_has_an_answer(cli, model, method):
    result = cli(
        "query",
        "recommend",
        f"model={model}",
        f"method={method}",
        "seq_len=4096",
        "tokens=1B",
        "--format",
        "json",
    )
    rows = json.loads(result.stdout)
    assert len({row["gpu_model"] for row in rows}) == 5
    for row in rows:
        assert "no run of yours" in row["basis"]
        assert row["high_hours"] / row["hours"] == pytest.approx(1.8, abs=0.01)
        assert (row["fit_verdict"], row["usd"], row["tp_size"] in (1, 8)) == ("fits", None, True)
    assert "tunehouse ingest prices.csv" in result.stderr
    assert (
        f"run 30 steps of {model} {method} on {rows[0]['num_gpus']} × {rows[0]['gpu_model']}" in result.stderr
    )


def test_if_nothing_fits_it_says_what_would(examples):
    given = {"model": "llama3.1-70b", "seq_len": 4096, "tokens": "1B", "gpu_model": "H100-SXM", "max_gpus": 1}
    (note,) = examples.notes("recommend", **given)
    assert "with method=qlora on 1 × H100-SXM" in note
    assert "with a higher max_gpus on" in note
    with pytest.raises(UsageError, match=r"The nearest are: llama3\.1-70b"):
        examples.query("recommend", **given | {"model": "lama3.1-70b"})
