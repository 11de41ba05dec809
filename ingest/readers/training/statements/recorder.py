"""Turn the steps and events of any number of runs into rows of `log_records`, in blocks.

Each record carries a `chain`, the hash of itself and all before it. So the warehouse can tell a log that grew
from a repeat that began with the same numbers, and a grown log stores only its last blocks anew.
"""

from collections.abc import Iterator
from typing import Any

import polars as pl

from ingest.normalise.rows.keys import row_keys
from ingest.readers.training.statements.logged_run import LoggedRun
from ingest.records import Batch, polars_schema
from ingest.schema import Column, Table
from ingest.schema.logs import LOG_RECORDS

BLOCK_RECORDS = 256
# No step is as quick.
_BURST_SECONDS = 2e-4
_FLOATS = (
    *("progress", "step", "tokens_seen", "token_tick", "elapsed_seconds", "bar_seconds", "shown_seconds"),
    *("clock_seconds", "clock_tick", "stamp_tick", "steps_since", "nan_steps", "live_slices"),
    "evaluated_seconds",  # A running total of the time in evaluations.
    *(name for name in LOG_RECORDS.columns if name.startswith("logged_") and name != "logged_at"),
)
# What a record may have when it is added. `run` is its run's place in the recorder's list.
FIELDS = pl.Schema(
    {
        **dict.fromkeys(("run", "record_number", "source_line", "attempt", "step_place"), pl.Int64()),
        **dict.fromkeys(("record_kind", "values", "stamp"), pl.String()),
        **dict.fromkeys(_FLOATS, pl.Float64()),
        "logged_at": pl.Datetime("us"),
        **dict.fromkeys(("is_utc", "is_warmup"), pl.Boolean()),
    }
)
_TIMES = ("stamp", "elapsed_seconds", "own_seconds", "logged_device_rate", "logged_sample_rate")
# What a record's own line says, which is the same however much of the log is written, and whatever the options.
_CHAINED = Table(
    "chain",
    (
        Column("record_number", "int", ""),
        *(Column(name, "text", "") for name in ("record_kind", "values", "stamp")),
        *(
            Column(name, "float", "")
            for name in ("progress", "elapsed_seconds", "logged_seconds", "logged_loss", "logged_device_rate")
        ),
        Column("logged_sample_rate", "float", ""),
    ),
)
_STORED = polars_schema("log_records")
_CONTENT = Table("content", tuple(Column(column.name, column.type, "") for column in LOG_RECORDS.own_columns))
_NO_RECORDS = FIELDS.to_frame()
_RUN = pl.col("run")


class Recorder:
    def __init__(self) -> None:
        self.runs: list[LoggedRun] = []
        self._events: list[dict[str, Any]] = []
        # Of the run that may go on: its last step, and the records of its unfilled block.
        self._last_step, self._open_block = _NO_RECORDS, pl.DataFrame()

    def add_run(self, run: LoggedRun) -> int:
        self.runs.append(run)
        return len(self.runs) - 1

    def add_event(self, place: int, kind: str, **fields: Any) -> None:
        run = self.runs[place]
        self._events.append({"run": place, "record_kind": kind, "record_number": run.n_records, **fields})
        run.n_records += 1

    def records(self, steps: pl.DataFrame = _NO_RECORDS, open_run: int = -1) -> Iterator[Batch]:
        """The records of these steps and of the events so far, but for the last block of a run that may go on.

        The caller has numbered the steps, and counted them in `n_records`.
        """
        rows = self._open_block
        if steps.height or self._events:
            rows = pl.concat([rows, self._new_records(steps, open_run)], how="diagonal")
        if not rows.height:
            return
        filled = self.runs[open_run].n_records // BLOCK_RECORDS * BLOCK_RECORDS
        is_open = (rows["run"] == open_run) & (rows["record_number"] >= filled)
        rows, self._open_block = rows.filter(~is_open), rows.filter(is_open)
        if rows.height:
            is_first = rows["record_number"] % BLOCK_RECORDS == 0
            rows = rows.with_columns(block_key=row_keys(rows, _CONTENT), block=is_first.cum_sum())
            rows = rows.with_columns(pl.col("block_key").sum().over("block"))
            for place, key in rows["run", "block_key"].filter(is_first).iter_rows():
                self.runs[place].block_keys.append(key)
            if self.runs[0].source_id is not None:
                rows = rows.with_columns(source_id=self._of_runs(rows, "source_id", pl.String()))
            yield Batch("log_records", rows.drop("run", "block"))

    def _of_runs(self, rows: pl.DataFrame, attribute: str, dtype: pl.DataType) -> pl.Series:
        return pl.Series([getattr(run, attribute) for run in self.runs], dtype=dtype).gather(rows["run"])

    def _new_records(self, steps: pl.DataFrame, open_run: int) -> pl.DataFrame:
        steps = self._completed(pl.concat([_NO_RECORDS, steps], how="diagonal_relaxed"))
        steps = steps[list(FIELDS)].cast(FIELDS).with_columns(record_kind=pl.lit("step"))
        measured = self._timed(pl.concat([self._last_step, steps])).slice(self._last_step.height)
        if steps.height:
            self._note_steps(measured)
        self._last_step = (
            pl.concat([self._last_step, steps.tail(1)]).filter(open_run == _RUN).tail(1).rechunk()
        )
        rows = pl.concat([measured, pl.DataFrame(self._events, FIELDS)], how="diagonal")
        rows, self._events = _without_empty_columns(rows), []
        rows = rows[rows.select(pl.arg_sort_by(_RUN * 2**40 + pl.col("record_number"))).to_series()]
        own = row_keys(rows.with_columns(logged_seconds="own_seconds"), _CHAINED)
        rows = rows.with_columns(chain=own, before=self._of_runs(rows, "chain", pl.Int64()))
        rows = rows.with_columns(pl.col("chain").cum_sum().over("run") + pl.col("before"))
        ends = rows.group_by("run").agg(
            pl.col("record_number", "chain", "source_line").first(), last=pl.col("chain").last()
        )
        for place, number, first, line, last in ends.iter_rows():
            run = self.runs[place]
            run.chain = last
            if number == 0:
                run.seen |= {"first_chain": first, "source_line": line}
        kept = {name: _STORED[name] for name in rows.columns if name in _STORED}
        return rows[["run", *kept]].cast(pl.Schema(kept), strict=False)

    def _completed(self, steps: pl.DataFrame) -> pl.DataFrame:
        if not steps.height or not any(run.trainer.completed for run in self.runs):
            return steps
        parts = []
        for part in steps.partition_by("run") if steps["run"].n_unique() > 1 else [steps]:
            run = self.runs[part["run"][0]]
            completed = run.trainer.completed
            parts.append(
                part.with_columns(**completed(run.trainer.settle(dict(run.facts)))) if completed else part
            )
        return pl.concat(parts, how="diagonal_relaxed")

    def _timed(self, steps: pl.DataFrame) -> pl.DataFrame:
        starts = {
            place << 32 | attempt: moment
            for place in steps["run"].unique()
            for attempt, moment in self.runs[place].started_at.items()
        }
        attempt = _RUN * 2**32 + pl.col("attempt")
        start = attempt.replace_strict(starts, default=None, return_dtype=pl.Datetime("us"))
        sums = pl.Series([run.trainer.logs_totals for run in self.runs]).gather(steps["run"])
        return _measured(steps.with_columns(attempt_start=start, logs_totals=sums))

    def _note_steps(self, steps: pl.DataFrame) -> None:
        """What each run's steps show, which tells the best of its files and those that belong together."""
        is_timed = pl.coalesce("logged_seconds", "seconds_since").is_not_null()
        shown = steps.group_by("run").agg(
            has_clock=pl.col("logged_at").first().is_not_null(),
            is_utc=pl.col("is_utc").first(),
            first_loss=pl.col("logged_loss").first(),
            first_step=pl.col("step").first(),
            first_progress=pl.col("progress").first(),
            is_timed=pl.coalesce(pl.col(name).is_not_null().replace(False, None) for name in _TIMES).first(),
            counts_tokens=pl.col("tokens_since").sum() > 0,
            last_step=pl.col("step").last(),
            n_attempts=pl.col("attempt").last(),
            last_progress=pl.col("progress").last(),
            last_tokens=pl.col("tokens_seen").last(),
            last_logged_at=pl.col("logged_at").last(),
            n_timed_records=is_timed.sum(),
            timed_ticks=pl.when(pl.col("own_seconds").is_null())
            .then(pl.col("seconds_since") / pl.col("clock_tick"))
            .otherwise(1000)
            .sum(),
        )
        for now in shown.iter_rows(named=True):
            run = self.runs[now.pop("run")]
            for name in ("n_timed_records", "timed_ticks"):
                now[name] += run.seen.get(name, 0)
            run.seen |= {
                name: value for name, value in now.items() if name not in _FIRST or name not in run.seen
            }


def _without_empty_columns(rows: pl.DataFrame) -> pl.DataFrame:
    """Or those that are neither stored nor chained. A trainer fills few, and each is copied in sorting."""
    used = {"run", "own_seconds", *_STORED, *_CHAINED.columns}
    return rows[
        [
            cells.name
            for cells in rows
            if cells.name in used and (cells.count() or cells.name == "own_seconds")
        ]
    ]


_FIRST = ("has_clock", "is_utc", "first_loss", "first_step", "first_progress", "is_timed")


def _measured(steps: pl.DataFrame) -> pl.DataFrame:
    """The steps with what passed since the one before, and no figure that cannot be real."""

    def since(value: pl.Expr) -> pl.Expr:
        return pl.when((pl.col("step_place") > 1) & (value.diff() >= 0)).then(value.diff().round(6))

    def positive(name: str) -> pl.Expr:
        return pl.when(pl.col(name).is_between(1e-9, 1e15)).then(name).alias(name)

    bar, step = pl.col("bar_seconds"), pl.col("step")
    # A time on each line may be finer than the trainer's own.
    own = pl.when((pl.col("stamp_tick") >= pl.col("clock_tick")).fill_null(True)).then("elapsed_seconds")
    evaluation = since(pl.col("evaluated_seconds").fill_null(0))
    elapsed, seconds, tick = pl.coalesce(own, bar), pl.col("seconds_since"), pl.col("clock_tick")
    clocked = since(pl.col("clock_seconds"))
    is_in_burst = ((clocked < _BURST_SECONDS) & (pl.col("stamp_tick") < 1)).fill_null(False)
    if steps.select(is_in_burst.any()).item():
        # Buffered lines arrive together, and share the time since those before.
        burst = (~is_in_burst).cum_sum()
        steps = steps.with_columns(clocked=clocked, burst=burst)
        clocked = (pl.col("clocked").first() / pl.len()).over("burst")
    micros = (pl.when(elapsed.is_between(0, 1e9)).then(elapsed) * 1e6).cast(pl.Int64)
    rates = ("device_rate", "job_rate", "sample_rate")
    figures = ("seconds", *rates, "weights", "tflops", "mfu_pct", "memory_gib", "batch")
    return (
        steps.lazy()
        .with_columns(
            *(positive(f"logged_{name}") for name in figures),
            positive("shown_seconds"),
            steps_since=pl.coalesce(
                "steps_since", since(step), pl.when(step > 1, step == pl.col("step_place")).then(1)
            ),
            epochs_since=pl.when(step.is_null()).then(since(pl.col("progress"))),
            seconds_since=(pl.coalesce(since(own), clocked, since(bar)) - evaluation).round(6),
            evaluation_seconds=pl.when(evaluation > 0).then(evaluation),
            # A rounded count may stay the same for some steps.
            tokens_since=pl.when(pl.col("tokens_seen").is_between(1, 1e18)).then(
                since(pl.col("tokens_seen"))
            ),
            clock_tick=pl.when(own.is_null()).then(pl.coalesce("stamp_tick", tick)).otherwise(tick),
            logged_at=pl.coalesce("logged_at", pl.col("attempt_start") + pl.duration(microseconds=micros)),
            # Megatron leaves out the loss of a step whose loss is NaN, and counts the step.
            logged_loss=pl.when(pl.col("nan_steps") > 0).then(float("nan")).otherwise("logged_loss"),
        )
        .with_columns(
            *map(positive, ("steps_since", "live_slices")),
            own_seconds="logged_seconds",
            seconds_since=pl.when("logs_totals", pl.col("steps_since") == 1, pl.col("logged_seconds") > 0)
            .then("logged_seconds")
            .when(seconds.is_between(0, 1e9))
            .then(seconds),
            clock_tick=pl.when("logs_totals", pl.col("steps_since") == 1, pl.col("logged_seconds") > 0)
            .then(0.01)
            .otherwise(tick),
        )
        .with_columns(
            logged_seconds=pl.coalesce(
                "logged_seconds",
                # A difference of two rounded times is a step's duration only if the rounding is a small part of it.
                pl.when(seconds >= 10 * tick, seconds > 0).then(seconds / pl.col("steps_since")),
                pl.when(~pl.col("logs_totals") | (pl.col("step_place") > 1)).then("shown_seconds"),
            )
        )
        .collect()
    )
