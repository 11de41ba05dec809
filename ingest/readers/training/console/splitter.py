"""Tell what a log's lines are: the next step, another rank's print of one, a restart, or another run.

Each decision rests only on the lines before it, so a log that has grown is split as it was before.
"""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from ingest.readers.training.statements.logged_run import LoggedRun, known, settled
from ingest.readers.training.statements.recorder import Recorder
from ingest.readers.training.trainer import Facts, Mark, Trainer
from ingest.schema.runs import CONFIGURATION

Line = dict[str, Any]
_FAILURES = ("out_of_memory", "host_out_of_memory", "crash")
_ENDINGS = ("finish", "abort", "crash_in_training", *_FAILURES)
# After these, the next step goes on with the same run.
_RESUMING = ("restore", "slice_loss", "scale_up_request", "retry")
_TIMES = ("source_line", "stamp", "logged_at", "clock_seconds")
# The clocks of a job's hosts differ by less.
_SKEW_SECONDS = 2.0
_LONGEST = 4000
# A header that differs in one of these is another run's. They also tell a run from one with the same steps.
_DEFINING = {
    "run_name",
    "mlperf_benchmark",
    "mlperf_platform",
    "mlperf_system",
    *(column.name for column in CONFIGURATION),
}
_GLOBAL_RANK = re.compile(r"\[rank ?(\d{1,6})\]")
# The lines taken as steps: the first one's place, their number, the run, its record, its attempt, its place
# there, and the log's seconds of evaluation so far.
Span = tuple[int, int, int, int, int, int, float]


class _Step(NamedTuple):
    """What tells a step from its echo, under the names of the lines' columns."""

    place: int
    trainer: str
    progress: float
    rank: str | None
    clock_seconds: float | None
    logged_loss: float | None
    values: str | None
    live_slices: float | None
    is_summary: bool | None
    source_line: int


class Stretch(NamedTuple):
    """One line that is no step, or steps of one rank that each go beyond the one before."""

    file: int
    first: _Step
    last: _Step
    # Of its first line.
    line: Line


def stretches(lines: pl.DataFrame) -> Iterator[Stretch]:
    """Most steps simply follow the one before, and need no decision of their own."""
    same = (pl.col(name).eq_missing(pl.col(name).shift()) for name in _SAME_IN_A_STRETCH)
    follows = pl.all_horizontal("is_step", pl.col("progress").diff() > 0, *same).fill_null(False)
    starts = lines.select(~follows).to_series().arg_true()
    ends = starts.shift(-1).fill_null(lines.height) - 1
    placed = lines.with_row_index("place")
    firsts, lasts = (placed[_Step._fields][places].iter_rows() for places in (starts, ends))
    told = placed.select("file", "trainer", "rank", "step", "live_slices", "text", "is_utc", *_TIMES)[starts]
    for first, last, line in zip(firsts, lasts, told.iter_rows(named=True), strict=True):
        yield Stretch(line["file"], _Step._make(first), _Step._make(last), line)


_SAME_IN_A_STRETCH = ("file", "trainer", "rank", "live_slices", "is_summary")


@dataclass
class _Attempt:
    """The steps since the last start or restart."""

    number: int = 1
    n_steps: int = 0
    # The rank whose steps are taken, where lines name theirs.
    rank: str | None = None
    first: float = math.inf
    highest: float = -math.inf
    first_loss: float | None = None
    first_clock: float | None = None
    newest: float | None = None
    # What was printed at `highest`.
    printed: set[str | None] = field(default_factory=set)
    has_echoes: bool = False


@dataclass
class _Header:
    """What was said since the last step, which may be about this run or about the next."""

    facts: dict[str, Facts] = field(default_factory=dict)
    events: list[tuple[Mark, Line]] = field(default_factory=list)
    # The trainer that announced a start.
    starter: Trainer | None = None
    is_resuming: bool = False

    def facts_for(self, trainer: Trainer) -> Facts:
        """With those that lines of no trainer gave."""
        return self.facts.get("", {}) | self.facts.get(trainer.name, {})

    def contradicts(self, run: LoggedRun) -> bool:
        stated, before = (_defining(run.trainer, facts) for facts in (self.facts_for(run.trainer), run.facts))
        return any(before.get(name, value) != value for name, value in stated.items())


def _defining(trainer: Trainer, facts: Facts) -> Facts:
    meant = settled(trainer, facts)
    return {name: value for name, value in meant.items() if name in _DEFINING or name.startswith("settings.")}


class Splitter:
    def __init__(
        self,
        trainers: dict[str, Trainer],
        recorder: Recorder,
        source_id: str | None,
        context: Callable[[int], str],
    ) -> None:
        """`context` gives the text that tells apart runs that fail, at some line, before their first step."""
        self._trainers, self._recorder, self._source_id, self._context = (
            trainers,
            recorder,
            source_id,
            context,
        )
        self.runs: list[LoggedRun] = []
        self._run: LoggedRun | None = None
        # That run's place in the recorder.
        self.place = -1
        self._attempt, self._header = _Attempt(), _Header()
        self._first_of_run = math.inf
        self._started_ranks: set[str | None] = set()
        # The events since the last step.
        self._said: set[tuple[object, ...]] = set()
        self._slices: float | None = None
        self._evaluated = 0.0
        self._has_own_steps = self._next_traceback_is_harmless = False

    def take(self, stretch: Stretch, lines: pl.DataFrame) -> list[Span]:
        """What a line is depends on what those before it were, which no expression can say."""
        first, last = stretch.first, stretch.last
        if first.progress is None:
            self._other(stretch.line)
        elif first.is_summary and not self._header.starter and (self._has_own_steps or self._is_over()):
            return []
        elif self._is_new_step(first, lines):
            return [self._take_steps(first, last, lines)]
        elif last.place > first.place:
            rest = lines.slice(first.place + 1, last.place - first.place).with_row_index(
                "place", first.place + 1
            )
            for step in map(_Step._make, rest[_Step._fields].iter_rows()):
                if self._is_new_step(step, lines):
                    return [self._take_steps(step, last, lines)]
        return []

    def finish(self, has_moved: Callable[[int], bool]) -> None:
        """`has_moved` tells whether a progress bar has advanced after a line."""
        events, starter = self._header.events, self._header.starter
        has_bar = starter and starter.has_bar and events
        if any(mark.event == "run_start" for mark, _ in events) or (
            has_bar and has_moved(events[0][1]["source_line"])
        ):
            self._begin_announced_run()
        header, run = self._header, self._run
        if run is None and header.starter:
            # No run yet, but perhaps the header of one whose steps went to another file.
            self._new_run(header.starter)
        elif run and not header.starter:
            # What is said after a run's end may be the opening of another.
            run.facts = (header.facts_for(run.trainer) if run.ending != "finish" else {}) | run.facts

    def _begin_announced_run(self) -> None:
        """One that has logged no step. While another runs, the header may be a late rank's print of that one's."""
        if self._header.starter and (self._run is None or self._run.ending):
            self._begin_run(self._header.starter)

    def _is_over(self) -> bool:
        return self._run is not None and self._run.ending in ("finish", "abort")

    def _inner(self, name: str) -> Trainer:
        return self._trainers[self._trainers[name].wraps or name]

    def _is_new_step(self, step: _Step, lines: pl.DataFrame) -> bool:
        """Whether the line is no echo. If it begins an attempt or a run, that is begun."""
        run, attempt, header = self._run, self._attempt, self._header
        trainer, progress, clock = self._inner(step.trainer), step.progress, step.clock_seconds
        if run and run.trainer is trainer and run.ending == "crash" and not (run.n_steps or header.starter):
            # Steps follow without a new header, so the traceback was harmless.
            self._adopt_header(run)
            return True
        if run is None or run.trainer is not trainer or (run.ending and not run.n_steps):
            self._begin_run(trainer)
            return True
        if attempt.rank not in (None, step.rank) and step.rank is not None and not header.starter:
            return False
        is_ahead = progress > attempt.highest or (
            progress == attempt.highest and step.values not in attempt.printed
        )
        is_announced = header.starter is not None or header.is_resuming
        if is_ahead and not is_announced and run.ending != "finish":
            return True
        if not is_ahead and not self._is_restart(step, is_announced):
            attempt.has_echoes = True
            header.starter, header.events = None, []
            return False
        is_elastic = header.is_resuming and (self._slices is not None or not header.starter)
        is_earlier = clock is not None and clock < (attempt.first_clock or clock)
        is_from_the_top = is_earlier or (progress <= self._first_of_run and not header.is_resuming)
        is_from_the_top |= header.starter is not None and not trainer.resumes
        if not is_elastic and (
            header.contradicts(run) or is_from_the_top or run.ending in ("finish", "abort")
        ):
            self._begin_run(trainer)
        else:
            self._attempt = _Attempt(attempt.number + 1)
            self._adopt_header(run)
            if not is_ahead:
                line = lines.row(step.place, named=True)
                self._event(run, Mark("rewind", step=line["step"]), line)
        return True

    def _is_restart(self, step: _Step, is_announced: bool) -> bool:
        """Whether a step that is not ahead is being done again. If not, it is another rank's print."""
        attempt, progress, clock, loss = self._attempt, step.progress, step.clock_seconds, step.logged_loss
        if progress == attempt.highest and not is_announced:
            return False
        if clock is not None and attempt.first_clock is not None and attempt.newest is not None:
            # Logs that were joined may be in any order.
            is_earlier = clock < attempt.first_clock - _SKEW_SECONDS
            if is_earlier or clock > attempt.newest + (0 if is_announced else _SKEW_SECONDS):
                return True
        elif is_announced or (attempt.n_steps > 3 and not attempt.has_echoes):
            return True
        # The loss is reduced over the ranks, so all of them print the same.
        return (
            progress == attempt.first
            and None not in (loss, attempt.first_loss)
            and repr(loss) != repr(attempt.first_loss)
        )

    def _take_steps(self, first: _Step, last: _Step, lines: pl.DataFrame) -> Span:
        run, attempt, count = self._run, self._attempt, last.place - first.place + 1
        assert run is not None
        if not attempt.n_steps:
            attempt.rank, attempt.first = first.rank, first.progress
            attempt.first_loss, attempt.first_clock = first.logged_loss, first.clock_seconds
            self._first_of_run = min(self._first_of_run, first.progress)
        if not run.n_steps:
            own, text = self._trainers[first.trainer], lines["text"][first.place][:_LONGEST]
            stated = run.trainer.first_step_facts(text) | own.first_step_facts(text)
            run.facts = known(stated | {"wrapper": own.wraps and own.name}) | run.facts
        if first.live_slices and first.live_slices != self._slices:
            self._resize(run, first.live_slices, lines.row(first.place, named=True))
        if last.progress > attempt.highest:
            attempt.printed.clear()
        attempt.printed.add(last.values)
        attempt.highest, attempt.newest = last.progress, last.clock_seconds
        span = (
            first.place,
            count,
            self.place,
            run.n_records,
            attempt.number,
            attempt.n_steps + 1,
            self._evaluated,
        )
        attempt.n_steps += count
        run.n_records += count
        run.n_steps += count
        run.last_line = last.source_line
        run.ending = None
        run.facts.pop("failure_reason", None)
        self._has_own_steps |= not first.is_summary
        self._said.clear()
        return span

    def _resize(self, run: LoggedRun, slices: float, line: Line) -> None:
        if self._slices is not None:
            kind = "scale_up" if slices > self._slices else "scale_down"
            self._event(run, Mark(kind, step=line["step"], live_slices=line["live_slices"]), line)
        elif "num_gpus" in run.facts:
            # The header counts the chips that were alive at the start.
            run.facts["chips_per_slice"] = run.facts["num_gpus"] / slices
        self._slices = slices

    def _other(self, line: Line) -> None:
        own, trainer = self._trainers[line["trainer"]], self._inner(line["trainer"])
        mark = own.mark(line["text"][:_LONGEST])
        if mark is None:
            return
        run, header, rank = self._run, self._header, line["rank"]
        self._count_rank(rank)
        facts = known(mark.facts | {"wrapper": own.wraps and own.name})
        if mark.event in ("harmless_traceback", "cause", "interrupt"):
            self._explain(mark, line)
            return
        if mark.event in ("evaluated", "afterword"):
            self._add_to_run(mark.event, facts, trainer)
            return
        if not own.name and mark.event in ("checkpoint", "evaluation"):
            # Only where the trainer's own lines cannot say it.
            is_new = all(said[0] != mark.event for said in self._said)
            if (
                run
                and run.n_steps
                and not run.ending
                and is_new
                and "evaluation" not in run.trainer.marks.values()
            ):
                self._event(run, mark, line)
            return
        if mark.event == "crash" and self._next_traceback_is_harmless:
            self._next_traceback_is_harmless = False
            return
        is_other_rank = rank is not None and self._attempt.rank not in (None, rank)
        if mark.event in _ENDINGS:
            if mark.event not in ("finish", "abort") or not is_other_rank or header.starter:
                self._end(trainer, mark, line)
            return
        if own.is_library and (header.starter or (run and run.trainer) or own) is not own:
            header.facts.setdefault("", {}).update(facts)
            return
        if "output_dir" in facts and run and not header.starter and not own.wraps:
            # A run saves after its steps, and even after its summary.
            run.facts.setdefault("output_dir", facts.pop("output_dir"))
        if mark.event == "start":
            # A rank's output can be held back, header and all, until another has printed its steps.
            if is_other_rank and rank not in self._started_ranks and not self._is_after_steps(line):
                return
            self._started_ranks.add(rank)
            header.starter = trainer
        header.facts.setdefault("" if own.is_library else trainer.name, {}).update(facts)
        if mark.event is None or (is_other_rank and not header.starter):
            return
        header.is_resuming |= mark.event in _RESUMING
        if run is None or header.starter or run.trainer is not trainer:
            header.events.append((mark, line | {"trainer": trainer.name}))
        elif run.ending != "finish":
            self._event(run, mark, line)

    def _add_to_run(self, event: str, facts: Facts, trainer: Trainer) -> None:
        """What is said of the run that stepped last, even after its end."""
        if event == "evaluated" and (said := (event, facts["_scores"])) not in self._said:
            self._said.add(said)
            self._evaluated += (seconds := float(facts["_seconds"]))
            is_announced = self._run is None or self._header.starter
            if "_epoch" in facts and (is_announced or not self._is_over()):
                own = (
                    self._run.facts
                    if self._run and not is_announced
                    else self._header.facts.setdefault(trainer.name, {})
                )
                own["evaluation_seconds"] = own.get("evaluation_seconds", 0) + seconds
        elif event == "afterword" and self._run and not self._header.starter:
            self._run.facts = facts | self._run.facts

    def _is_after_steps(self, line: Line) -> bool:
        clock, newest = line["clock_seconds"], self._attempt.newest
        return clock is not None and newest is not None and clock > newest + _SKEW_SECONDS

    def _count_rank(self, prefix: str | None) -> None:
        if prefix and (rank := _GLOBAL_RANK.search(prefix)):
            is_running = self._run and self._run.ending != "finish" and not self._header.starter
            facts = self._run.facts if self._run and is_running else self._header.facts.setdefault("", {})
            facts["ranks_seen"] = max(facts.get("ranks_seen", 0), int(rank[1]) + 1)

    def _explain(self, mark: Mark, line: Line) -> None:
        """A line that says what a traceback, or the end of the log, means."""
        if mark.event == "interrupt":
            self._begin_announced_run()
        run = self._run
        if mark.event == "harmless_traceback":
            self._next_traceback_is_harmless = True
        elif run and mark.event == "cause" and run.ending == "crash":
            run.facts.setdefault("failure_reason", mark.facts["failure_reason"])
        elif (
            run
            and mark.event == "interrupt"
            and run.ending in (None, "crash")
            and "failure_reason" not in run.facts
        ):
            run.ending, run.last_line = "interrupt", line["source_line"]

    def _end(self, trainer: Trainer, mark: Mark, line: Line) -> None:
        run, header = self._run, self._header
        if mark.event == "crash_in_training":
            # The traceback passes through the trainer, which may have printed nothing but its progress bar.
            if run and run.ending not in ("finish", "abort"):
                return
            header.starter, mark = trainer, Mark("crash")
        if mark.event in _FAILURES:
            trainer = header.starter or (run.trainer if run else self._wrapped() or trainer)
        elif run and run.trainer is not trainer and not mark.facts and header.starter is not trainer:
            return
        # A traceback may be harmless, and so may a closing line that other programs print too.
        is_weak = mark.event == "crash" or not (mark.facts or mark.event in _FAILURES)
        is_over = run is None or run.ending in ("finish", "abort")
        if is_over and is_weak and not (header.starter or (header.events and run is None)):
            return
        if run and is_over and not header.starter:
            if mark.event in _FAILURES:
                run.facts["problem"] = "it ran out of memory after its training had ended"
                return
            if _is_same_summary(run.facts, mark.facts):
                run.facts = known(mark.facts) | run.facts
                return
        if run is None or is_over or run.trainer is not trainer or self._starts_another(run):
            run = self._begin_run(
                trainer, self._context(line["source_line"]) if mark.event in _FAILURES else ""
            )
        elif header.starter:
            self._adopt_header(run)
        self._event(run, mark, line)
        run.facts |= known(mark.facts)
        # Running out of memory sets off other errors.
        follows_cause = run.ending in (
            (*_FAILURES, "interrupt") if mark.event == "crash" else ("out_of_memory",)
        )
        if not (mark.event in _FAILURES and follows_cause):
            run.ending = mark.event

    def _wrapped(self) -> Trainer | None:
        """The trainer whose wrapper has spoken, as while it loads the model."""
        return next(
            (self._trainers[name] for name, said in self._header.facts.items() if "wrapper" in said), None
        )

    def _starts_another(self, run: LoggedRun) -> bool:
        """Whether a header with no step after it is another run's, and not another rank's print of this one's."""
        header = self._header
        starts_afresh = run.n_steps > 0 and not header.is_resuming
        return header.starter is not None and (starts_afresh or header.contradicts(run))

    def _begin_run(self, trainer: Trainer, salt: str = "") -> LoggedRun:
        run = self._run = self._new_run(trainer, salt)
        self._attempt, self._first_of_run, self._slices = _Attempt(), math.inf, None
        self._has_own_steps = False
        self._said.clear()
        self._adopt_header(run)
        return run

    def _new_run(self, trainer: Trainer, salt: str = "") -> LoggedRun:
        facts = self._header.facts_for(trainer)
        run = LoggedRun(trainer, facts, self._source_id, identity=(salt, _defining(trainer, facts)))
        self.runs.append(run)
        self.place = self._recorder.add_run(run)
        return run

    def _adopt_header(self, run: LoggedRun) -> None:
        header, self._header = self._header, _Header()
        run.facts = header.facts_for(run.trainer) | run.facts
        for mark, line in header.events:
            if line["trainer"] == run.trainer.name:
                self._event(run, mark, line)

    def _event(self, run: LoggedRun, mark: Mark, line: Line) -> None:
        """Add an event, unless another rank has said the same since the last step."""
        said = (mark.event, mark.step, mark.live_slices)
        if mark.event is None or said in self._said:
            return
        self._said.add(said)
        if mark.event == "start" and line["logged_at"]:
            run.started_at[self._attempt.number] = line["logged_at"]
            run.facts["is_utc"] = line["is_utc"]
        run.last_line = max(run.last_line, line["source_line"])
        self._recorder.add_event(
            self.place,
            mark.event,
            attempt=self._attempt.number,
            step=mark.step,
            live_slices=mark.live_slices,
            values=f"{mark.facts.get('runtime_seconds')} {mark.facts.get('num_tokens')}",
            **{name: line[name] for name in _TIMES},
        )


def _is_same_summary(earlier: Facts, later: Facts) -> bool:
    """Each node prints the summary, with the runtime by its own clock."""
    if "summary_key" not in earlier or "summary_key" not in later:
        return False
    is_same_loss = earlier["summary_key"].split()[1:] == later["summary_key"].split()[1:]
    return bool(is_same_loss and abs(earlier["runtime_seconds"] - later["runtime_seconds"]) < 1)
