"""What an ingest says of the runs that its logs and folders gave: how they ended, and what they lack."""

import polars as pl

from warehouse.store.draft import Draft
from warehouse.text.counting import counted

# Without these a run cannot be compared. Each has a value to show in the remedy.
_NEEDED = {
    "model": "llama3.1-8b",
    "method": "lora",
    "gpu_model": "H100-SXM",
    "num_gpus": "8",
    "seq_len": "4096",
    "micro_batch_size": "4",
}
_RATES = ("tokens_per_second", "tokens_per_second_per_gpu", "samples_per_second", "step_seconds")
_SHOWN = 3


def overview_of(draft: Draft, paths: list[str]) -> list[str]:
    """Lines on the runs of which one of these files is a part."""
    if not paths:
        return []
    ids = draft.read("log_members", ["run_id", "path"]).filter(pl.col("path").is_in(paths))
    runs = draft.read("log_runs").join(ids, on="run_id", how="semi").sort("run_name", "run_id")
    if runs.is_empty():
        return []
    facts = draft.read("log_run_facts", ["run_id", "name", "is_used", "origin"]).join(
        ids, on="run_id", how="semi"
    )
    return [_outcomes(runs), *_problems(runs), *_lacking(runs), *_outweighed(facts)]


def _outcomes(runs: pl.DataFrame) -> str:
    ran = runs.filter("is_valid")
    unrated = ran.filter(pl.all_horizontal(pl.col(_RATES).is_null())).height
    causes = (
        runs.filter(~pl.col("is_valid"))["failure_reason"].drop_nulls().value_counts(sort=True).head(_SHOWN)
    )
    why = ", ".join(f"{cause[:60]}: {count:,}" for cause, count in causes.iter_rows())
    return (
        f"Logs and folders hold {counted(runs.height, 'run')}: {ran.height:,} ran"
        + (f" ({unrated:,} without a rate)" if unrated else "")
        + f", {runs.height - ran.height:,} failed"
        + (f" ({why})." if why else ".")
    )


def _problems(runs: pl.DataFrame) -> list[str]:
    doubted = runs.filter(pl.col("problem").is_not_null()).select(
        pl.coalesce("run_name", "run_id"), "problem"
    )
    lines = [f"In doubt: {name}: {problem}" for name, problem in doubted.head(_SHOWN).iter_rows()]
    more = f"{doubted.height - _SHOWN:,} more are in doubt. To list them: tunehouse query doubts"
    return [*lines, more] if doubted.height > _SHOWN else lines


def _lacking(runs: pl.DataFrame) -> list[str]:
    # Any of the batch's sizes will do.
    runs = runs.with_columns(
        micro_batch_size=pl.coalesce("micro_batch_size", "batch_size", "global_batch_size")
    )
    return [
        f"No file gives {name} for {counted(count, 'run')}. Ingest again with, for example, --set {name}={example}"
        for name, example in _NEEDED.items()
        if (count := runs[name].null_count())
    ]


def _outweighed(facts: pl.DataFrame) -> list[str]:
    overridden = facts.filter(origin="override")
    lost = facts.filter(origin="set", is_used=False).join(overridden, on=["run_id", "name"], how="anti")
    return [
        f"--set {name} was not used for {counted(count, 'run')}, whose files say otherwise. To insist, use --override."
        for name, count in lost.group_by("name").agg(pl.col("run_id").n_unique()).sort("name").iter_rows()
    ]
