from itertools import product

import pytest

from ingest.errors import UsageError
from tests.queries.prediction.cluster import GPUS, MISTRAL, memory, rate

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
