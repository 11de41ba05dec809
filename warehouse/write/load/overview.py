"""What an ingest says of the runs that its logs and folders gave: which they are, and what they lack."""

import os
import shlex
from collections.abc import Iterator
from typing import Any

import polars as pl

from warehouse.store.draft import Draft
from warehouse.text.counting import counted
from warehouse.write.load.result import shown

# Without these a run cannot be compared. Each has what stands for its value in the remedy.
_NEEDED = {
    "model": "NAME",
    "method": "NAME",
    "gpu_model": "NAME",
    "num_gpus": "N",
    "seq_len": "N",
    "micro_batch_size": "N",
}
_RATES = {
    "tokens_per_second": "{:,.0f} tokens/s",
    "tokens_per_second_per_gpu": "{:,.0f} tokens/s per GPU",
    "samples_per_second": "{:.4g} samples/s",
    "step_seconds": "{:.4g} s a step",
}
_NAMED, _DOUBTED = 5, 2


def overview_of(draft: Draft, paths: list[str]) -> list[str]:
    """Lines on the runs of which one of these files is a part."""
    if not paths:
        return []
    members = draft.read("log_members", ["run_id", "path", "is_evidence"]).filter(pl.col("path").is_in(paths))
    files = members.sort("is_evidence", "path", descending=[True, False]).unique("run_id", keep="first")
    runs = (
        draft.read("log_runs")
        .join(files, on="run_id")
        .sort("run_name", "path", "source_line", nulls_last=True)
    )
    if runs.is_empty():
        return []
    facts = draft.read("log_run_facts", ["run_id", "name", "is_used", "origin"]).join(
        files, on="run_id", how="semi"
    )
    return [_outcomes(runs), *_listed(runs), *_problems(runs), *_lacking(runs), *_outweighed(facts)]


def _name(run: dict[str, Any]) -> str:
    return str(run["run_name"] or shown(run["path"]))


def _outcomes(runs: pl.DataFrame) -> str:
    ran = runs.filter("is_valid")
    unrated = ran.filter(pl.all_horizontal(pl.col(list(_RATES)).is_null())).height
    causes = runs.filter(~pl.col("is_valid"))["failure_reason"].drop_nulls().value_counts(sort=True).head(3)
    why = ", ".join(f"{cause[:60]}: {count:,}" for cause, count in causes.iter_rows())
    return (
        f"Logs and folders hold {counted(runs.height, 'run')}: {ran.height:,} ran"
        + (f" ({unrated:,} without a rate)" if unrated else "")
        + f", {runs.height - ran.height:,} failed"
        + (f" ({why})." if why else ".")
    )


def _listed(runs: pl.DataFrame) -> Iterator[str]:
    for run in runs.head(_NAMED).iter_rows(named=True):
        count, card = run["num_gpus"], run["gpu_model"]
        gpus = f"{count} × {card}" if count and card else card or (count and counted(count, "GPU"))
        rate = next((form.format(run[name]) for name, form in _RATES.items() if run[name]), "no rate")
        said = (run["model"], run["method"], gpus, rate if run["is_valid"] else run["failure_reason"])
        yield f"  {_name(run)}: {', '.join(filter(None, said))}"
    if runs.height > _NAMED:
        yield f"  ... and {runs.height - _NAMED:,} more. To list them: tunehouse query run_list"


def _problems(runs: pl.DataFrame) -> Iterator[str]:
    doubted = runs.drop_nulls("problem")
    for run in doubted.head(_DOUBTED).iter_rows(named=True):
        yield f"In doubt: {_name(run)}: {run['problem']}"
    if doubted.height > _DOUBTED:
        yield f"{doubted.height - _DOUBTED:,} more in doubt. To list them: tunehouse query doubts"


def _lacking(runs: pl.DataFrame) -> Iterator[str]:
    # Any of the batch's sizes will do.
    runs = runs.with_columns(
        micro_batch_size=pl.coalesce("micro_batch_size", "batch_size", "global_batch_size")
    )
    if not (counts := {name: count for name in _NEEDED if (count := runs[name].null_count())}):
        return
    said = (
        name if count == runs.height else f"{name} ({counted(count, 'run')})"
        for name, count in counts.items()
    )
    paths = runs.filter(pl.any_horizontal(pl.col(list(counts)).is_null()))["path"].to_list()
    place = shlex.quote(shown(os.path.commonpath(paths))) if all(map(os.path.isabs, paths)) else "PATH"
    flags = " ".join(f"--set {name}={_NEEDED[name]}" for name in counts)
    yield f"No file gives {', '.join(said)}. To fill the gaps: tunehouse ingest {place} {flags}"


def _outweighed(facts: pl.DataFrame) -> list[str]:
    overridden = facts.filter(origin="override")
    lost = facts.filter(origin="set", is_used=False).join(overridden, on=["run_id", "name"], how="anti")
    return [
        f"--set {name} was not used for {counted(count, 'run')}, whose files say otherwise. To insist, use --override."
        for name, count in lost.group_by("name").agg(pl.col("run_id").n_unique()).sort("name").iter_rows()
    ]
