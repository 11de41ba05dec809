"""The nine questions, asked about the same jobs, never differ in a number or a verdict."""

import random

import pytest

from tests.queries.prediction import cluster
from tests.support import shared, write_rows
from warehouse import Warehouse
from warehouse.ask.answers import ask

pytestmark = pytest.mark.slow

SIZE = ("model", "method", "gpu_model", "num_gpus", "seq_len", "batch_size")
VERDICTS = {"ran": "fits", "likely fits": "fits", "failed": "does not fit", "likely fails": "does not fit"}
TOKENS = 3.6e9


def messy_sweep(draw):
    """With holes, variants, and a new version in which some jobs are slower and some fail."""
    for row in cluster.sweep(["llama-7b", "llama-13b"]):
        if draw.random() < 0.3:
            continue
        row |= {"framework_version": "1.0", "started_at": "2026-01-01"}
        yield row
        if row["is_valid"] and (luck := draw.random()) < 0.6:
            change = {"tokens_per_second": row["tokens_per_second"] * draw.uniform(0.7, 1.3)}
            if luck < 0.1:
                change = {
                    "is_valid": False,
                    "failure_reason": "OOM",
                    "tokens_per_second": None,
                    "peak_memory_gib": None,
                }
            yield (
                row
                | change
                | (
                    {"framework_version": "2.0", "started_at": "2026-02-01"}
                    if luck < 0.3
                    else {"torch_compile": True}
                )
            )


def claims_of(rows, given):
    """What each question says: the question, the job, its verdict, its rate and its peak. None is silence."""

    def claim(name, row, verdict=None, rate=None, peak=None, **size):
        return name, tuple((row | size)[key] for key in SIZE), verdict, rate, peak

    for row in rows("fit_map", **given):
        yield claim("fit_map", row, VERDICTS.get(row["outcome"]))
    for row in rows("plan", tokens=TOKENS, **given):
        yield claim("plan", row, "fits", TOKENS / 3600 / row["hours"])
    for row in rows("recommend", tokens=TOKENS, top=99, **given):
        yield claim(
            "recommend", row, row["fit_verdict"], TOKENS / 3600 / row["hours"], row["peak_memory_gib"]
        )
    for row in rows("next_runs", budget_gpu_hours=5, **given):
        yield claim("next_runs", row, row["fit_verdict"])
    for row in rows("max_batch", **given):
        if row["max_batch_size"]:
            yield claim("max_batch", row, "fits", batch_size=row["max_batch_size"])
    for row in rows("min_gpus", **given):
        if row["min_num_gpus"]:
            yield claim("min_gpus", row, "fits", row["tokens_per_second"], num_gpus=row["min_num_gpus"])


@pytest.mark.parametrize("seed", [0, 2])
def test_no_two_questions_differ(tmp_path, seed):
    draw, warehouse = random.Random(seed), Warehouse(tmp_path / "warehouse")
    warehouse.ingest(write_rows(tmp_path / "runs.csv", list(messy_sweep(draw))))
    with warehouse.session() as session:

        def rows(name, **given):
            return ask(session, name, given, with_notes=False).frame().rows(named=True)

        given = {
            "model": draw.choice(["llama-7b", "llama-13b"]),
            "method": "full",
            "seq_len": draw.choice([1024, 4096]),
        }
        claims = [claim for claim in claims_of(rows, given) if claim[2]]
        for name in ("plan", "recommend", "next_runs"):
            job = draw.choice([job for question, job, *_ in claims if question == name])
            size = dict(zip(SIZE, job, strict=True))
            (fit,), (predicted,) = rows("fit", **size), rows("predict", **size)
            rate = fit["tokens_per_second_per_gpu"] * size["num_gpus"]
            claims += [
                ("fit", job, VERDICTS.get(fit["verdict"], "unsure"), rate, fit["peak_memory_gib"]),
                (
                    "predict",
                    job,
                    *(predicted[key] for key in ("fit_verdict", "tokens_per_second", "peak_memory_gib")),
                ),
            ]
            claims += [
                ("estimate", job, None, row["tokens_per_second"], None)
                for row in rows("estimate", **size)
                if row["setup"] == predicted["setup"]
            ]
    jobs = {
        str(job): dict(zip(SIZE[:5], job, strict=False), micro_batch=job[5] / job[3]) for _, job, *_ in claims
    }
    judged = cluster.judge(warehouse, jobs)
    assert len({name for name, *_ in claims}) >= 8
    for name, job, *said in claims:
        for claimed, key in zip(said, ("fit_verdict", "tokens_per_second", "peak_gib"), strict=True):
            assert claimed is None or claimed == pytest.approx(judged[str(job)][key]), (name, job, key)


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("nights"))
    warehouse.ingest(shared("cases/answers/nights.csv"), shared("cases/answers/prices.csv"))
    return warehouse


@pytest.mark.parametrize(("model", "usd"), [("qwen2.5-7b", 109.6), ("mistral-7b", 80.55)])
def test_the_cost_is_that_of_the_current_rate(nights, model, usd):
    for name in ("plan", "recommend"):
        rows = nights.query(name, model=model, method="lora", seq_len=4096, tokens="1B")
        assert rows["usd"][0] == pytest.approx(usd, abs=0.05)


def test_an_older_version_can_be_asked_for(nights):
    given = {
        "model": "qwen2.5-7b",
        "method": "lora",
        "seq_len": 4096,
        "tokens": "1B",
        "framework_version": "4.57.0",
    }
    for name in ("plan", "recommend"):
        assert nights.query(name, **given)["usd"][0] == pytest.approx(85.33, abs=0.05)


def test_what_fails_now_is_not_offered_as_if_it_ran(nights):
    given = {
        "model": "qwen2.5-32b",
        "method": "full",
        "seq_len": 4096,
        "tokens": "1B",
        "gpu_model": "A100-SXM-80GB",
    }
    assert nights.query("plan", **given).is_empty()
    offers = nights.query("recommend", **given, max_gpus=8)
    assert offers["is_predicted"].all()
    assert offers["warning"].str.contains("every run on these GPUs failed").all()


def test_a_prediction_agrees_with_the_measurements_near_it(warehouse, load):
    near = {"model": "qwen3-30b-a3b", "method": "lora", "gpu_model": "H100-SXM", "seq_len": 4096}
    sizes = [(1, 4, 2375), (2, 4, 4500), (4, 8, 9000)]
    load(
        cluster.sweep()
        + [
            near | {"num_gpus": n, "batch_size": b, "tokens_per_second": rate, "is_valid": True}
            for n, b, rate in sizes
        ]
    )
    judged = cluster.judge(
        warehouse,
        {"smaller": near | {"micro_batch": 2.0}, "wider": near | {"micro_batch": 4.0, "num_gpus": 4}},
    )
    assert 1800 < judged["smaller"]["tokens_per_second"] <= 2375
    assert judged["wider"]["tokens_per_second"] == pytest.approx(4 * 2375, rel=0.2)
