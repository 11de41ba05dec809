"""What the runs say of speed and of memory, as problems for the solver."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from warehouse.predict.solver import Effect, Form, Problem, Relation

SLACK = "slack:the limit of a card"
_GIB = 2.0**30
# A peak above this share of the card may have been held down by it, and one below the other is far from failing.
_FULL, _ROOMY = 0.95, 0.6
_MOST_SETTINGS = 40
# What a habit other than the default must gain in log-likelihood.
_HABIT_COST = 3
_HABIT_JOBS, _MOST_HABITS = 200, 12
_HABIT = ["usual_stage", "usual_checkpointing"]


@dataclass(frozen=True)
class Observed:
    """One row of `jobs` for each observation of the problem."""

    jobs: pl.DataFrame
    problem: Problem


def _observed(form: Form, jobs: pl.DataFrame) -> Observed | None:
    if jobs.is_empty():
        return None
    terms, logarithms = jobs.select(form.terms).to_numpy(), np.log(jobs["observed"].to_numpy())
    return Observed(
        jobs, Problem(form, terms, jobs["keys"].to_list(), logarithms, jobs["relation"].to_numpy())
    )


def of_speed(form: Form, jobs: pl.DataFrame) -> Observed | None:
    timed = jobs.filter("has_speed", pl.col("measured_rate") > 0)
    return _observed(form, timed.with_columns(observed=1 / pl.col("measured_rate"), relation=0))


def _memory_rows(jobs: pl.DataFrame) -> pl.DataFrame:
    """A peak and an outcome are two observations. Outcomes alone have the key of the card's slack."""
    peak, card = pl.col("measured_gib"), pl.col("card_gib")
    peaks = jobs.filter("has_pass", peak > 0).with_columns(
        observed=peak * _GIB,
        relation=pl.when(peak > _FULL * card).then(int(Relation.REACHES)).otherwise(int(Relation.EQUALS)),
    )
    outcomes = jobs.filter("has_pass", card > 0, peak.is_null() | (peak > _ROOMY * card)).with_columns(
        keys=pl.col("keys") + f"\x1f{SLACK}",
        observed=card * _GIB,
        relation=pl.when("has_run").then(int(Relation.RAN_WITHIN)).otherwise(int(Relation.FAILED_AT)),
    )
    return pl.concat([peaks, outcomes])


def _with_slack(form: Form) -> Form:
    return replace(form, effects=[*form.effects, Effect("slack", "all", 0.1, (True,) * len(form.terms))])


def of_memory(form: Form, jobs: pl.DataFrame) -> Observed | None:
    return _observed(_with_slack(form), _memory_rows(jobs))


def with_telling_settings(jobs: pl.DataFrame) -> pl.DataFrame:
    """Keep the key of a setting only if some model ran with and without it: else it cannot be told from the model."""
    cells = jobs.filter("has_run").select("model", "keys").unique(maintain_order=True).rows()
    has: dict[str, list[set[str]]] = {}
    for model, keys in cells:
        has.setdefault(model, []).append({key for key in keys.split("\x1f") if key.startswith("setting:")})
    varied = {key for sets in has.values() for key in set.union(*sets) - set.intersection(*sets)}
    counts = dict.fromkeys(sorted(varied), 0)
    for key in (key for sets in has.values() for each in sets for key in each & varied):
        counts[key] += 1
    kept = set(sorted(counts, key=lambda key: -counts[key])[:_MOST_SETTINGS])
    shorter = {
        keys: "\x1f".join(key for key in keys.split("\x1f") if key in kept or not key.startswith("setting:"))
        for keys in jobs["keys"].unique()
    }
    return jobs.with_columns(pl.col("keys").replace_strict(shorter))


def with_likeliest_habits(form: Form, variants: pl.DataFrame) -> pl.DataFrame:
    """Of each job's variants, that of the sharding and checkpointing which explain its harness and method best."""
    stage, checkpointing = map(pl.col, _HABIT)
    changes = (stage != pl.col("default_stage")).cast(int) + (
        checkpointing != pl.col("default_checkpointing")
    )
    groups = variants.with_columns(changes=changes).partition_by("harness", "method")
    groups.sort(key=len, reverse=True)
    chosen = [_likeliest(form, group) for group in groups[:_MOST_HABITS]]
    chosen += [group.filter(changes=0) for group in groups[_MOST_HABITS:]]
    return pl.concat(chosen).sort("config_id")


def _likeliest(form: Form, group: pl.DataFrame) -> pl.DataFrame:
    habits = group.sort("changes", *_HABIT, "config_id").partition_by(_HABIT)
    best, least = habits[0], np.inf
    tried: list[pl.DataFrame] = []
    for habit in habits:
        cost, some = _HABIT_COST * habit["changes"][0], habit.head(_HABIT_JOBS)
        terms = some.select(form.terms)
        if cost >= least or any(map(terms.equals, tried)) or not (observed := of_memory(form, some)):
            continue
        tried.append(terms)
        loss = cost + observed.problem.fit(np.ones(observed.jobs.height, dtype=bool)).loss
        if loss < least:
            best, least = habit, loss
    return best
