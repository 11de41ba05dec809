"""A synthetic cluster whose laws are simpler than the product's, and written apart from them."""

from itertools import product

import polars as pl

from warehouse.sqlfiles.definitions import expand

# Billions of parameters.
MODELS = {"granite-3b-code-base": 3.48, "llama-7b": 6.74, "llama-13b": 13.02, "granite-20b-v2": 20.06}
MISTRAL = 7.24
# TFLOP/s that are reached, GB/s between GPUs, GiB, and dollars an hour.
GPUS = {"A100-SXM-80GB": (150, 100, 80, 2.0), "L40S": (120, 8, 45, 0.7)}


def rate(billions, gpu, count, length, batch):
    reached, link, _, _ = GPUS[gpu]
    tokens = length * batch / count
    seconds = tokens * 8 * billions / reached / 1000 + 6 * billions / link * (count - 1) / count
    return count * tokens / seconds


def memory(billions, count, length, batch, is_sharded=True):
    state = 9 * billions / (count if is_sharded else 1)
    return 2 + state + length * batch / count * billions**0.5 / 3500


def sweep(models=MODELS, gpus=GPUS, is_sharded=True):
    rows = []
    for model, gpu, count, length, each in product(models, gpus, (1, 2, 4, 8), (1024, 4096), (1, 4, 16)):
        peak = memory(MODELS[model], count, length, each * count, is_sharded)
        fits = peak < GPUS[gpu][2]
        rows.append(
            {
                "model": model,
                "method": "full",
                "gpu_model": gpu,
                "num_gpus": count,
                "seq_len": length,
                "batch_size": each * count,
                "tokens_per_second": rate(MODELS[model], gpu, count, length, each * count) if fits else None,
                "peak_memory_gib": peak if fits else None,
                "is_valid": fits,
                "failure_reason": None if fits else "CUDA out of memory",
            }
        )
    return rows


def prices():
    return [{"gpu_model": name, "usd_per_gpu_hour": facts[3]} for name, facts in GPUS.items()]


def predict(warehouse, **changes):
    job = {
        "model": "mistral-7b",
        "gpu_model": "A100-SXM-80GB",
        "num_gpus": 4,
        "seq_len": 4096,
        "batch_size": 16,
    }
    (row,) = warehouse.query("predict", **job | changes).rows(named=True)
    return row


def judge(warehouse, jobs):
    """The judgement of many jobs at once, by name. Each is a dict of changes to one job."""
    job = {"model": "llama3.1-8b", "method": "full", "gpu_model": "H100-SXM", "num_gpus": 1, "seq_len": 4096}
    job |= {
        "micro_batch": 1.0,
        "tp_size": 1,
        "pp_size": 1,
        "cp_size": 1,
        "ep_size": 1,
        "stated": "dtype=bf16",
    }
    rows = pl.DataFrame([job | changes | {"name": name} for name, changes in jobs.items()])
    sql = """WITH asked AS (
        SELECT * REPLACE (string_split(stated, ' ') AS stated), NULL::BIGINT AS num_nodes, NULL::BIGINT AS grad_accum,
            false AS is_published
        FROM jobs
    ),
    {{ judged_jobs(
        model=NULL, framework_version=NULL, parameters=NULL, active_parameters=NULL, hidden_size=NULL, num_layers=NULL,
        vocab_size=NULL
    ) }}
    FROM judged"""
    with warehouse.session() as session:
        session.connection.register("jobs", rows.with_row_index("job"))
        return {row["name"]: row for row in session.select_shipped(expand(sql).sql, {}).pl().rows(named=True)}
