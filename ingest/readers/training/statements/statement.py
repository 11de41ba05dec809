"""What one file says about one run. Readers make statements, and those of many files are stored together."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from itertools import pairwise
from typing import Any, Literal

import polars as pl

from ingest.files.document import Document
from ingest.options import Options
from ingest.readers.training.statements.given import readings
from ingest.readers.training.statements.logged_run import LoggedRun, known
from ingest.readers.training.statements.recorder import FIELDS, Recorder
from ingest.readers.training.trainer import Facts, Trainer
from ingest.records import Batch, Item, Note, Piece
from ingest.vocabulary.config_keys import figure
from ingest.vocabulary.folder_names import levels_below_run

Step = dict[str, Any]
_HOUR = 3600
_TYPES = FIELDS | {"wall_time": pl.Float64()}
_DEFAULTS = {"source_line": 1, "clock_tick": 1e-4}


@dataclass
class Statement:
    # The kind of file. Two fresh starts of one form are two runs, unless they share a `tracker_id`.
    form: str
    facts: Facts = field(default_factory=dict)
    # In the file's order, each with `wall_time` in Unix seconds or any of `recorder.FIELDS`.
    steps: list[Step] = field(default_factory=list)
    # `finish`, `crash`, `out_of_memory`, `host_out_of_memory` or `interrupt`. None: not known, or still going.
    ending: str | None = None
    # Whether such a file always shows a normal end, so that one without it whose writer is gone is of a crash.
    records_end: bool = False
    # The host and the process that wrote it.
    writer: tuple[str, int] | None = None
    # In Unix seconds.
    started_at: float | None = None
    # The run's folder is this many above the file's own. None if the file lies elsewhere.
    levels_up: int | None = None
    # `recorded` by the trainer, the `config` that it was started from, a description of the `system`, or only
    # `implied`, which any other source outweighs.
    rank: Literal["system", "recorded", "config", "implied"] = "recorded"
    # A folder below that of `levels_up`. The statement holds for every run in it.
    covers: str | None = None
    # Whether it shows that a run took place. None: if it has steps or an ending.
    is_run: bool | None = None
    logs_totals: bool = True


def in_folder(document: Document) -> int:
    """The `levels_up` of a file that a trainer writes into its output folder."""
    return levels_below_run(document.path)


@dataclass(frozen=True)
class Unfinished(Note):
    """A file without the end that it always gets. Whether its writer is gone is not in its bytes."""

    text: str = "Its run has no end: it is still running, or it has just crashed."
    is_provisional: bool = True
    # The host and the process that wrote it.
    writer: tuple[str, int] | None = None
    # In Unix seconds. A silence until then means that the writer is gone.
    gone_after: float = math.inf


def stated(document: Document, statements: list[Statement]) -> Iterator[Piece]:
    for statement in statements:
        if statement.records_end and not statement.ending:
            yield Unfinished(writer=statement.writer, gone_after=_gone_after(statement))
    if statements:
        yield Item((document.path, statements), _parse)


def _gone_after(statement: Statement) -> float:
    moments = [statement.started_at, *(step.get("wall_time") for step in statement.steps)]
    times = sorted(filter(None, map(figure, moments)))
    # By default Trainer logs once in 500 steps, so before the first step nothing tells how long is too long.
    gap = max((later - earlier for earlier, later in pairwise(times)), default=0.6 * _HOUR)
    return times[-1] + max(10 * gap, _HOUR / 2) if times else math.inf


def _parse(items: list[tuple[str, tuple[str, list[Statement]]]], options: Options) -> Iterator[Batch | Note]:
    recorder = Recorder()
    yield from record(recorder, [(source_id, said) for source_id, (_, file) in items for said in file])
    yield from readings(recorder.runs, {source_id: path for source_id, (path, _) in items}, options)


def record(recorder: Recorder, statements: list[tuple[Any, Statement]]) -> Iterator[Batch]:
    """Add each statement, given with its source's id, as a run of the recorder."""
    runs = dict(_add(recorder, source_id, statement) for source_id, statement in statements)
    steps = _numbered(_frame([step for _, said in statements for step in said.steps]), runs)
    attempts = dict(steps.group_by("run").agg(pl.col("attempt").last()).iter_rows())
    for place, run in runs.items():
        run.n_records += run.n_steps
        if run.ending == "finish":
            closing = repr([run.facts.get(name) for name in ("runtime_seconds", "summary_key", "num_tokens")])
            recorder.add_event(place, "finish", attempt=attempts.get(place, 1), source_line=1, values=closing)
    yield from recorder.records(steps)


@cache
def _trainer(framework: str, logs_totals: bool) -> Trainer:
    return Trainer(framework, logs_totals=logs_totals)


def _add(recorder: Recorder, source_id: str | None, statement: Statement) -> tuple[int, LoggedRun]:
    """The run's place in the recorder, and the run without its steps and its end."""
    facts, started = known(statement.facts), figure(statement.started_at)
    moment = datetime(1970, 1, 1) + timedelta(seconds=started) if started and started < 1e10 else None
    has_records = bool(statement.steps or statement.ending)
    # A file without records is known by its facts. One with them must stay the same as it grows.
    identity = (facts.get("tracker_id", ""), {} if has_records or moment else facts)
    trainer = _trainer(facts.get("framework", ""), statement.logs_totals)
    run = LoggedRun(trainer, facts, source_id, statement.form, identity, statement.ending)
    run.seen |= {
        "origin": statement.rank,
        "levels_up": statement.levels_up,
        "covers": statement.covers,
        "shows_run": has_records if statement.is_run is None else statement.is_run,
        "started_at": moment,
        "source_line": 1,
    }
    place = recorder.add_run(run)
    if moment:
        times = {"logged_at": moment, "clock_seconds": started, "stamp": repr(started)}
        recorder.add_event(place, "start", attempt=1, source_line=1, **times)
        run.facts["is_utc"] = True
    run.n_steps = len(statement.steps)
    return place, run


def _frame(steps: list[Step]) -> pl.DataFrame:
    used = {"step", "elapsed_seconds", *_DEFAULTS}.union(*steps)
    cells = {"progress": [step.get("progress", step.get("step")) for step in steps]}
    for name in used.intersection(_TYPES) - {"progress"}:
        default = _DEFAULTS.get(name)
        cells[name] = [step.get(name, default) for step in steps]
    frame = pl.DataFrame(
        [pl.Series(name, values, _TYPES[name], strict=False) for name, values in cells.items()]
    )
    if "wall_time" not in used:
        return frame
    wall = pl.when(pl.col("wall_time").is_between(1, 1e10)).then("wall_time")
    return frame.with_columns(
        clock_seconds=wall,
        stamp=wall.cast(pl.String),
        logged_at=(wall * 1e6).cast(pl.Int64).cast(pl.Datetime("us")),
        stamp_tick=pl.when(wall.is_not_null()).then(1e-3),
        is_utc=wall.is_not_null(),
    )


def _numbered(steps: pl.DataFrame, runs: dict[int, LoggedRun]) -> pl.DataFrame:
    """`runs` are by their place in the recorder. A step or an elapsed time that goes back begins an attempt."""
    spans = [
        (place, run.n_records, run.n_records + run.n_steps) for place, run in runs.items() if run.n_steps
    ]
    numbers = pl.DataFrame(spans, dict.fromkeys(("run", "first", "end"), pl.Int64), orient="row")
    goes_back = pl.any_horizontal(
        pl.when(pl.col(name).is_between(0, math.inf, closed="none")).then(name).forward_fill().diff() < 0
        for name in ("step", "elapsed_seconds")
    )
    return (
        steps.hstack(
            numbers.select("run", record_number=pl.int_ranges("first", "end")).explode("record_number")
        )
        .with_columns(attempt=1 + goes_back.fill_null(False).cum_sum().over("run"))
        .with_columns(step_place=pl.int_range(1, pl.len() + 1).over("run", "attempt"))
    )
