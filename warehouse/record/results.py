"""Load what was recorded, and say which variant won."""

import os
import time
from collections.abc import Callable, Sequence
from math import prod
from pathlib import Path
from statistics import median
from typing import Any

from ingest.errors import TunehouseError
from ingest.vocabulary.config_keys import whole_number
from ingest.vocabulary.headers import meaning
from warehouse.ask.answers import ask
from warehouse.engine.session import Session
from warehouse.record.sweep import RAN, Measurement, Trial
from warehouse.sqlfiles.definitions import expand
from warehouse.store.lock import writer_lock

Row = dict[str, Any]
_LOCK_SECONDS = 30
_FIGURES = ("tokens_per_second", "samples_per_second", "step_seconds", "mfu_pct", "peak_memory_gib")
_RUNS = f"""
    SELECT DISTINCT
        folder, run_id, run_name, doubt, {expand("{{ token_kind }}").sql} AS token_kind, model, num_gpus, seq_len,
        micro_batch_size, batch_size, global_batch_size, {", ".join(_FIGURES)}
    FROM _counted_runs
    INNER JOIN (SELECT run_id, parse_dirpath(path) AS folder FROM stored.log_members) USING (run_id)
    WHERE list_contains($folders, folder)
    ORDER BY run_name, run_id
"""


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


def rank(session: Session, trials: Sequence[Trial], done: Measurement) -> None:
    """Give `done` its ranking, its winner and the notes on them."""
    folders = {trial: [os.path.realpath(run.folder) for run in trial.runs if run.folder] for trial in trials}
    found = session.select(_RUNS, {"folders": [each for own in folders.values() for each in own] or [""]})
    runs = [dict(zip(found.columns, values, strict=True)) for values in found.fetchall()]
    own = {trial: [run for run in runs if run["folder"] in folders[trial]] for trial in trials}
    timed = [run for trial in trials if trial.outcome == RAN for run in own[trial] if _has_figure(run)]
    speed, notes = _measure(timed, trials)
    speeds = {trial: [(speed(run), run) for run in own[trial] if speed and run in timed] for trial in trials}
    usual = {trial: median([value for value, _ in speeds[trial]] or [0]) for trial in trials}
    ranked = sorted(trials, key=lambda trial: (trial.outcome != RAN, -usual[trial]))
    done.notes += notes * (sum(trial.outcome == RAN for trial in trials) > 1) + _missing(runs, timed)
    best: list[Row] = []
    for trial in ranked:
        mine, values = own[trial] if trial.outcome == RAN else [], [value for value, _ in speeds[trial]]
        if values and len(best) < 2:
            best.append(min(speeds[trial], key=lambda pair: abs(pair[0] - usual[trial]))[1])
        done.ranking.append(
            {
                **(trial.variant.varied or {"name": trial.variant.name}),
                "outcome": trial.outcome,
                "relative_speed": usual[trial] / usual[ranked[0]] if values else None,
                **{name: _combined(name, mine) for name in _FIGURES},
                "n_runs": len(trial.runs),
                "spread_pct": 100 * (max(values) - min(values)) / usual[trial] if len(values) > 1 else None,
                "run_name": own[trial][0]["run_name"] if own[trial] else None,
                "cause": trial.cause,
                "doubt": next(filter(None, (run["doubt"] for run in mine)), None),
            }
        )
    done.winner = ranked[0].variant.varied if best else None
    done.best_runs = [run["run_name"] for run in best]
    if len(set(ids := [run["run_id"] for run in best])) == 2:
        rows = ask(session, "diff", dict(zip("ab", ids, strict=True)), with_notes=False).rows
        remarks = (remark or "" for (remark,) in rows.project("remark").fetchall())
        done.noise = next((remark for remark in remarks if " the noise of " in remark), None)
        named = session.select("FROM runs WHERE list_contains($names, run_name)", {"names": done.best_runs})
        if len(named) > 2:
            done.best_runs = ids


def _has_figure(run: Row) -> bool:
    return any(run[name] for name in _FIGURES[:3])


def _combined(name: str, runs: list[Row]) -> float | None:
    values = [run[name] for run in runs if run[name] is not None]
    return (max if name == "peak_memory_gib" else median)(values) if values else None


def _measure(runs: list[Row], trials: Sequence[Trial]) -> tuple[Callable[[Row], float] | None, list[str]]:
    """The best measure of speed that all runs have on one basis, and what it assumes."""

    def all_have(*names: str) -> bool:
        return all(run[name] for run in runs for name in names)

    def all_share(name: str) -> bool:
        return len({run[name] for run in runs}) <= 1

    if all_have("tokens_per_second") and all_share("token_kind"):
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

    formula = f"{' × '.join(sizes) or '1'} ÷ step_seconds"
    note = f"Ranked by {formula}, which takes all else in a step to be the same work."
    return lambda run: prod(run[name] for name in sizes) / run["step_seconds"], [note]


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
                names += [name for name in ("num_gpus", "micro_batch_size") if run[name] is None]
                names.append("grad_accum")
            wanted |= dict.fromkeys(names, "N")
    flags = " ".join(f"--set {name}={value}" for name, value in wanted.items())
    note = f"Some facts are unknown. Give them to `run`, or to an ingest of these folders: {flags}"
    return [note] if wanted else []
