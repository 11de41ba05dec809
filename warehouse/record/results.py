"""Load what was recorded, and say which variant won."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from ingest.errors import TunehouseError
from ingest.vocabulary.config_keys import whole_number
from ingest.vocabulary.headers import meaning
from warehouse.ask.answers import ask
from warehouse.engine.session import Session
from warehouse.record.one_run import Recorded
from warehouse.record.sweep import RAN, Trial
from warehouse.store.lock import writer_lock

Row = dict[str, Any]
_LOCK_SECONDS = 30
_FIGURES = ("tokens_per_second", "samples_per_second", "step_seconds", "mfu_pct", "peak_memory_gib")
_RUNS = f"""
    SELECT DISTINCT
        folder, run_id, run_name, doubt, tokens_basis, model, num_gpus, seq_len,
        micro_batch_size, batch_size, global_batch_size, {", ".join(_FIGURES)}
    FROM _counted_runs
    INNER JOIN (SELECT run_id, parse_dirpath(path) AS folder FROM stored.log_members) USING (run_id)
    WHERE list_contains($folders, folder)
    ORDER BY run_name, run_id
"""


@dataclass
class Ranking:
    # One for each variant, the fastest first.
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # The names of a run of the fastest variant and of the next.
    best_runs: list[str] = field(default_factory=list)
    # What `diff` says of the gap between those two.
    noise: str | None = None


def require_free(warehouse: Path, notify: Callable[[str], None]) -> None:
    """An ingest would wait for another writer for ever, and a job holds its GPUs meanwhile."""
    deadline, has_told = time.monotonic() + _LOCK_SECONDS, False
    while (warehouse / "manifest.json").exists():
        try:
            with writer_lock(warehouse, None):
                return
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise TunehouseError(f"Another writer has locked {warehouse}.") from None
            if not has_told:
                notify(f"Waiting up to {_LOCK_SECONDS} s for another writer of {warehouse}.")
            has_told = True
            time.sleep(0.2)


def rank(session: Session, trials: Sequence[Trial]) -> Ranking:
    folders = {id(trial): [_real(run) for run in trial.runs if run.folder] for trial in trials}
    found = session.select(_RUNS, {"folders": [each for own in folders.values() for each in own] or [""]})
    runs = [dict(zip(found.columns, values, strict=True)) for values in found.fetchall()]
    own = {id(trial): [run for run in runs if run["folder"] in folders[id(trial)]] for trial in trials}
    timed = [run for trial in trials if trial.outcome == RAN for run in own[id(trial)] if _has_figure(run)]
    speed, notes = _measure(timed, trials)
    speeds = {
        id(trial): [speed(run) for run in own[id(trial)] if run in timed] if speed else [] for trial in trials
    }
    ranked = sorted(trials, key=lambda trial: (trial.outcome != RAN, -median(speeds[id(trial)] or [0])))
    best = median(speeds[id(ranked[0])] or [0])
    ranking = Ranking(
        notes=notes * (sum(trial.outcome == RAN for trial in trials) > 1) + _missing(runs, timed)
    )
    for trial in ranked:
        mine, values = own[id(trial)] if trial.outcome == RAN else [], speeds[id(trial)]
        if values and len(ranking.best_runs) < 2:
            ranking.best_runs.append(min(mine, key=lambda run: _distance(run, speed, values))["run_name"])
        ranking.rows.append(
            {
                **(trial.variant.varied or {"name": trial.variant.name}),
                "outcome": trial.outcome,
                "relative_speed": median(values) / best if values else None,
                **{name: _combined(name, mine) for name in _FIGURES},
                "n_runs": len(trial.runs),
                "spread_pct": 100 * (max(values) - min(values)) / median(values) if len(values) > 1 else None,
                "run_name": own[id(trial)][0]["run_name"] if own[id(trial)] else None,
                "cause": trial.cause,
                "doubt": next(filter(None, (run["doubt"] for run in mine)), None),
            }
        )
    if len(ids := [run["run_id"] for run in runs if run["run_name"] in ranking.best_runs]) == 2:
        rows = ask(session, "diff", dict(zip("ab", ids, strict=True)), with_notes=False).rows
        remarks = (remark or "" for (remark,) in rows.project("remark").fetchall())
        ranking.noise = next((remark for remark in remarks if " the noise of " in remark), None)
        named = session.select(
            "SELECT count(*) FROM runs WHERE list_contains($names, run_name)", {"names": ranking.best_runs}
        )
        if named.fetchall()[0][0] > 2:
            ranking.best_runs = [
                next(run["run_id"] for run in runs if run["run_name"] == name) for name in ranking.best_runs
            ]
    return ranking


def _real(run: Recorded) -> str:
    return os.path.realpath(run.folder or "")


def _has_figure(run: Row) -> bool:
    return any(run[name] for name in _FIGURES[:3])


def _distance(run: Row, speed: Callable[[Row], float] | None, values: list[float]) -> float:
    return abs(speed(run) - median(values)) if speed and _has_figure(run) else float("inf")


def _combined(name: str, runs: list[Row]) -> float | None:
    values = [run[name] for run in runs if run[name] is not None]
    return (max if name == "peak_memory_gib" else median)(values) if values else None


def _measure(runs: list[Row], trials: Sequence[Trial]) -> tuple[Callable[[Row], float] | None, list[str]]:
    """The best measure of speed that all runs have on one basis, and what it assumes."""

    def all_have(*names: str) -> bool:
        return all(run[name] for run in runs for name in names)

    def all_share(name: str) -> bool:
        return len({run[name] for run in runs}) <= 1

    if all_have("tokens_per_second") and len({run["tokens_basis"] == "nominal" for run in runs}) <= 1:
        return lambda run: run["tokens_per_second"], []
    if all_have("samples_per_second") and all_share("seq_len"):
        return lambda run: run["samples_per_second"], []
    if not all_have("step_seconds"):
        return None, ["The variants have no measure of speed in common, so they are not ranked."]
    batch = next(
        (name for name in ("global_batch_size", "batch_size", "micro_batch_size") if all_have(name)), ""
    )
    sizes = [
        name for name in (batch, "seq_len", "num_gpus") if name and all_have(name) and not all_share(name)
    ]
    sizes = [name for name in sizes if name != "num_gpus" or batch == "micro_batch_size"]
    varied = {key for trial in trials for key, value in trial.variant.varied.items() if whole_number(value)}
    columns = {found.column for key in varied if (found := meaning("runs", key))}
    if "grad_accum" in columns and batch != "global_batch_size":
        return None, ["The batch is not known, so the variants are not ranked. Give --set micro_batch_size=N"]

    def speed(run: Row) -> float:
        work = 1.0
        for name in sizes:
            work *= run[name]
        return float(work / run["step_seconds"])

    formula = f"{' × '.join(sizes) or '1'} ÷ step_seconds"
    return speed, [f"Ranked by {formula}, which takes all else in a step to be the same work."]


def _missing(runs: list[Row], timed: list[Row]) -> list[str]:
    """The facts that would give a token rate, and how to supply them."""
    if runs and not timed:
        return [
            "No run has a rate. A loop must print its step's number, as in `step 3`; see docs/measuring.md."
        ]
    wanted = {"model": "NAME"} if any(run["model"] is None for run in runs) else {}
    for run in timed:
        if run["tokens_per_second"] is None:
            names = ["seq_len"] if run["seq_len"] is None else []
            if run["samples_per_second"] is None:
                names += [name for name in ("num_gpus", "micro_batch_size") if run[name] is None] + [
                    "grad_accum"
                ]
            wanted |= dict.fromkeys(names, "N")
    flags = " ".join(f"--set {name}={value}" for name, value in wanted.items())
    return [f"Some facts are unknown. Give them to `run`, or to an ingest of these folders: {flags}"] * bool(
        wanted
    )
