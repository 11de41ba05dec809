"""Seeded synthetic runs, shaped like the full LLMFineTuningBench.

38 columns, long identifiers, 33 models, 49 experiment ids, 12 versions, 4 GPU models, and about 63% invalid.
The rows are sweeps over GPUs, length and batch. Four sweeps in a row share a model, and differ in the GPU
model, the version or the method, so that they hold matched pairs.
"""

import sys
from pathlib import Path

import polars as pl

_FAMILIES = ("aster", "birch-3.1", "cedar-code")
_BILLIONS = (1, 2, 3, 7, 8, 13, 20, 34, 47, 70, 120)
# Name, speed, GiB and watts. The PCIe card reports no power.
_GPUS = (
    ("NVIDIA-A100-SXM4-80GB", 1.0, 80.0, 400.0),
    ("NVIDIA-A100-80GB-PCIe", 0.85, 80.0, None),
    ("L40S", 0.63, 45.0, 350.0),
    ("NVIDIA-H100-PCIe", 1.55, 80.0, 350.0),
)
_METHODS = ("full", "lora", "gptq-lora", "lora")
_SWEEP = 6 * 5 * 8
_CHUNK = 500_000
_BAD_SHARE = 0.01


def _pick(index: pl.Expr, values: tuple[object, ...]) -> pl.Expr:
    return (index % len(values)).replace_strict(dict(enumerate(values)))


def runs(rows: int, seed: int = 0, first: int = 0) -> pl.DataFrame:
    """The rows from number `first` on. No two are the same run."""
    row = pl.col("row")

    def uniform(stream: int) -> pl.Expr:
        return (row * 64 + stream).hash(seed) / 2.0**64

    sweep = row // _SWEEP
    variant, family = sweep % 4, sweep // 4
    lap = family // 33
    gpu = family + lap + (variant == 1)
    version = (family * 5 + lap) % 11 + (variant == 2)
    kind = (family // 2 + lap + (variant == 3)) % 4
    gpus, length, batch = (pl.col(name) for name in ("number_gpus", "tokens_per_sample", "batch_size"))
    billions = _pick(family, _BILLIONS)
    is_full = pl.col("method") == "full"
    weights = billions * pl.when(is_full).then(12.0).otherwise(2.0) / gpus
    activations = batch / gpus * length * billions.sqrt() / 1200
    memory = 100 * (weights + activations + 2) / _pick(gpu, tuple(each[2] for each in _GPUS))
    tokens = batch / gpus * length
    rate = (
        gpus**0.94
        * 30_000
        / billions
        * _pick(gpu, tuple(each[1] for each in _GPUS))
        * pl.when(is_full).then(1.0).otherwise(1.2)
        * tokens
        / (tokens + 700)
        * (1 - length / 80_000)
        # One version is slower, for one model in three.
        * pl.when((version == 7) & (family % 3 == 0)).then(0.85).otherwise(1.0)
        * (0.98 + 0.04 * uniform(1))
    )
    valid = pl.col("is_valid") == 1
    speed, used, watts = pl.col("dataset_tokens_per_second"), pl.col("memory"), pl.col("watts")
    limit = _pick(gpu, tuple(each[3] for each in _GPUS))
    busy = 70 + 25 * uniform(2)
    measurements = {
        "gpu_memory_utilization_avg": used * 0.93,
        "gpu_memory_utilization_min": used * 0.9,
        "gpu_memory_utilization_peak": used,
        "gpu_memory_utilization_max": used * 0.96,
        "gpu_compute_utilization_min": busy - 3,
        "cpu_memory_utilization": 2 + 20 * uniform(3),
        "gpu_compute_utilization_avg": busy,
        "gpu_compute_utilization_max": busy + 3,
        "train_tokens_per_second": speed.round(3),
        "cpu_compute_utilization": 90 + 200 * uniform(4),
        "train_samples_per_second": (speed / length).round(3),
        "model_load_time": pl.when(version < 3).then(-1.0).otherwise(5 + 100 * uniform(5)),
        "train_runtime": (4096 * length / speed).round(4),
        "train_steps_per_second": (speed / length / batch / 4).round(3),
        "gpu_power_watts_avg": watts,
        "gpu_power_percent_max": 103 * watts / limit,
        "gpu_power_watts_min": watts * 0.97,
        "gpu_power_watts_max": watts * 1.03,
        "gpu_power_percent_avg": 100 * watts / limit,
        "dataset_tokens_per_second": speed,
        "train_tokens_per_gpu_per_second": (speed / gpus).round(3),
        "dataset_tokens_per_second_per_gpu": speed / gpus,
    }
    configuration = {
        "method": _pick(kind, _METHODS),
        "model_name": pl.format("{}-{}b-instruct", _pick(family // 11, _FAMILIES), billions),
        "number_nodes": _pick(row // 40, (1.0, 1.0, 1.0, 1.0, 2.0, 4.0)),
        "gpu_model": _pick(gpu, tuple(each[0] for each in _GPUS)),
        "number_gpus": 2.0 ** (row // 40 % 6),
        "tokens_per_sample": 512 * 2.0 ** (row // 8 % 5),
        "batch_size": 2.0 ** (row % 8),
        "enable_roce": ((row // 40 % 6 > 3) & (family % 2 == 0)).cast(pl.Float64),
        "fast_moe": pl.lit(0.0),
        "fast_kernels": pl.when(kind == 3).then(pl.lit("['True', 'True', 'True']")),
        "fms_hf_tuning_version": pl.format("2.{}.0", version),
    }
    identifier = pl.format(
        "dataset_id.news-tokens-16384plus-entries-{}-model_name.{}-number_gpus.{}-model_max_length.{}"
        "-torch_dtype.bfloat16-batch_size.{}-gpu_model.{}-number_nodes.{}-enable_roce.{}",
        4096 + lap,
        *("model_name", gpus, length, batch, "gpu_model", "number_nodes", "enable_roce"),
    )
    experiment = pl.format(
        "SFTTrainer.finetune_{}_benchmark-v1.{}.0-fms_hf_tuning_version.{}{}",
        "method",
        (family == 0).cast(pl.Int8) * (variant == 2),
        "fms_hf_tuning_version",
        ("-fast_kernels." + pl.col("fast_kernels")).fill_null(""),
    )
    return (
        pl.select(row=pl.int_range(first, first + rows))
        .lazy()
        .with_columns(**configuration)
        .with_columns(memory=memory, dataset_tokens_per_second=rate, watts=limit * (0.6 + 0.35 * uniform(6)))
        .with_columns(is_valid=((batch >= gpus) & (used < 100)).cast(pl.Float64))
        .select(
            identifier.alias("identifier"),
            experiment.alias("experiment_id"),
            *configuration,
            "is_valid",
            pl.lit("2026-04-15 11:29:43.917375+00:00").alias("lh_created_at"),
            pl.lit("bfloat16").alias("torch_dtype"),
            **{name: pl.when(valid).then(value) for name, value in measurements.items()},
        )
        .collect()
    )


def as_csv(
    rows: int, seed: int = 0, first: int = 0, bad_share: float = _BAD_SHARE, header: bool = True
) -> str:
    """A bad row has a word for a number, no GPUs or a negative rate.

    None is a short line: one of those makes DuckDB's bare COPY, the peer, take the file for a single column.
    """
    draw = pl.int_range(first, first + rows).hash(seed + 1) / 2.0**64
    fault = pl.when(draw < bad_share).then((draw / (bad_share or 1) * 3).floor().cast(pl.Int64))
    spoilt = runs(rows, seed, first).with_columns(
        number_gpus=fault.replace_strict({0: "eight", 1: "0"}, default=pl.col("number_gpus").cast(pl.String)),
        dataset_tokens_per_second=pl.when(fault == 2).then(-5.0).otherwise("dataset_tokens_per_second"),
    )
    return spoilt.write_csv(include_header=header)


def write_csv(path: Path, rows: int, seed: int = 0, first: int = 0, bad_share: float = _BAD_SHARE) -> Path:
    with path.open("w") as file:
        for start in range(0, rows, _CHUNK):
            file.write(as_csv(min(_CHUNK, rows - start), seed, first + start, bad_share, header=not start))
    return path


if __name__ == "__main__":
    write_csv(Path(sys.argv[1]), int(sys.argv[2]))
