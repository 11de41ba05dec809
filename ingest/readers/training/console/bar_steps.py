"""Steps from the progress bar, for a run whose own lines give no times. By default Trainer prints none."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from ingest.readers.training.console.progress_bar import Bar, plain_bars
from ingest.readers.training.statements.logged_run import LoggedRun
from ingest.readers.training.statements.statement import Statement


def needs_bar(run: LoggedRun) -> bool:
    return run.trainer.has_bar and run.n_records > 0 and run.seen.get("n_timed_records", 0) < 2


def bar_statements(runs: list[LoggedRun], blocks: Iterable[bytes]) -> Iterator[Statement]:
    """For those of one file's runs that need it."""
    # A run's bars are those after the run before, up to its own end. The last may go on beyond its last line.
    ends: list[float] = [run.last_line for run in runs]
    if runs[-1].ending != "finish":
        ends[-1] = math.inf
    bars: list[dict[int, Bar]] = [{} for _ in range(len(runs) + 1)]
    for total, step in plain_bars(blocks):
        place = bisect_left(ends, step["source_line"])
        own = bars[place]
        # A bar is drawn once more after its run's summary.
        if total not in own and place and step["step"] == total and total in bars[place - 1]:
            continue
        (own.get(total) or own.setdefault(total, Bar(total))).add(step)
    for run, own in zip(runs, bars, strict=False):
        if needs_bar(run) and (bar := _training_bar(run, own)):
            if run.ending == "crash" and bar.last["source_line"] > run.last_line + 1 and bar.last["step"] > 1:
                # Training went on, so the traceback was harmless.
                run.ending = None
                run.facts.pop("failure_reason", None)
            if run.n_steps < 2:
                run.seen["begins_late"] = bar.begins_late()
            facts = {"framework": run.trainer.name, "planned_steps": bar.total}
            yield Statement("bar", facts | {"part_of": run.chain}, bar.all_steps(), is_run=False)


def _training_bar(run: LoggedRun, bars: dict[int, Bar]) -> Bar | None:
    """An evaluation has a plain bar too. It is shorter, unless the header or the runtime says otherwise."""
    has_open_bar = any(bar.last.get("step") != bar.total for bar in bars.values())
    bars = {total: bar for total, bar in bars.items() if bar.steps}
    if planned := run.facts.get("planned_steps"):
        return bars.get(planned)
    if has_open_bar and not run.n_steps and run.ending != "finish":
        # The full ones are of what came before the training, which has not got so far.
        bars = {total: bar for total, bar in bars.items() if bar.last["step"] < total}
    runtime = run.facts.get("runtime_seconds", math.inf)
    possible = [bar for bar in bars.values() if bar.last["elapsed_seconds"] <= 1.01 * runtime + 1]
    longest = max(reversed(possible), key=lambda bar: bar.last["elapsed_seconds"], default=None)
    is_too_short = longest and run.ending == "finish" and longest.last["elapsed_seconds"] < runtime / 2 - 60
    return None if is_too_short and longest and longest.last["step"] == longest.total else longest
