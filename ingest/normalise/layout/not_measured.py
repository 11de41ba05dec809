"""Tables that look like measured training and are none: Tunehouse's own answers, and results of inference."""

import re
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from ingest.errors import NotMeasuredError, UnrecognisedError
from ingest.normalise.cells.parsing import by_value, clean_text
from ingest.normalise.layout.columns import OF_TRAINING, ColumnPlan, draft_plan, headers_of
from ingest.options import Options
from ingest.records import Sheet
from ingest.schema.runs import RESULTS
from ingest.vocabulary.headers import by_header_key, header_key, map_key
from ingest.vocabulary.next_runs import ADVICE, setup_of

# Every answer that could pass for a table of ours has all the columns of one of these groups, and no other table
# has. A test asks each saved question. The view `runs` is no answer: its rows are known again by their keys.
_OF_ANSWERS = tuple(
    frozenset(names.split())
    for names in (
        *("tokens_basis", "is_predicted", "fit_verdict", "is_credible", "is_from_log", "n_sweep_runs"),
        *("n_runs is_published", "n_ran n_failed", "n_converged", "path source_line", "candidate_recipe_id"),
        *("recipe_id launch_id", "run_lost_seconds", "is_warmup is_lost", "run_id goodput_pct"),
    )
)
_OF_INFERENCE = re.compile(
    r"(^|_)(ttft|tpot|itl|first_token|inter_token|prefill|decode|decoding|inference|concurrency|num_prompts|n_gen"
    r"|(request|output)_throughput|requests_per|(completion|generated|output|new)_tokens)(_|$)"
    r"|^(response|completion|generation|generated_text|prediction|answer)s?$"
)
ANSWER = (
    "it is one of Tunehouse's own answers, which may hold predictions and copies of stored runs. "
    "To load measurements from it, copy only their columns to a new file.",
    "answers of Tunehouse",
)


def is_answer(headers: Iterable[str]) -> bool:
    names = set(map(map_key, headers))
    return any(group <= names for group in _OF_ANSWERS)


def refuse_unmeasured(headers: Iterable[str], options: Options, is_named_so: bool = False) -> None:
    """`is_named_so` says that the file's name speaks of inference."""
    names = {map_key(header): header for header in headers}
    if is_answer(names):
        raise NotMeasuredError(*ANSWER)
    is_mapped = not by_header_key(options.map).keys().isdisjoint(map(header_key, names.values()))
    signs = [f'its column "{header}"' for key, header in names.items() if _OF_INFERENCE.search(key)]
    if (signs or is_named_so) and not is_mapped and not any(map(OF_TRAINING.search, names)):
        raise NotMeasuredError(
            f"by {[*signs, 'its name'][0]}, it holds results of inference or evaluation. "
            "If it is of training, name the rate: --map THEIR_NAME=tokens_per_second",
            "results of inference or evaluation",
        )


def refuse_scores(plan: ColumnPlan) -> None:
    """An evaluation's scores name a model too, and may have a status or a runtime."""
    if plan.table == "runs" and plan.headers.keys().isdisjoint(RESULTS) and not plan.shows_training:
        raise UnrecognisedError("it gives no speed, and nothing in it speaks of training.")


def measured_part(sheet: Sheet, options: Options) -> Sheet:
    """The sheet itself, unless it is an answer of `next_runs` to which the user has added results."""
    cells = sheet.cells
    if {"total_gpu_hours", "fit_verdict"} <= set(cells.columns):
        cells = cells.drop(ADVICE, strict=False)
        plan = draft_plan(headers_of(cells), options, "runs", ())
        if outcomes := plan.outcomes:
            # A row without a result was not run, which is no failure.
            is_run = pl.any_horizontal(by_value(cells[name], clean_text).is_not_null() for name in outcomes)
            sheet = replace(sheet, cells=_with_setup(cells.filter(is_run)))
        elif plan.hides_a_rate:
            sheet = replace(sheet, cells=cells)
    refuse_unmeasured(headers_of(sheet.cells), options)
    return sheet


def _with_setup(cells: pl.DataFrame) -> pl.DataFrame:
    """`setup` lists what else the run was to hold, as `name=value`. The user's own columns outweigh it."""
    if "setup" not in cells.columns:
        return cells
    held = [setup_of(text or "") for text in cells["setup"].cast(pl.String)]
    names = dict.fromkeys(name for row in held for name in row if name not in cells.columns)
    return cells.drop("setup").with_columns(
        pl.Series(name, [row.get(name) for row in held], pl.String) for name in names
    )
