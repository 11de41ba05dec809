"""Refit without each group of runs, and size the ranges by the errors on the groups that were hidden."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.predict.observations import SLACK, Observed
from warehouse.predict.solver import Fit, Floats, Relation

# Each kind of backtest, and the column that names its groups.
GROUPS = {"model": "model", "model_gpu": "model_on_gpu", "num_gpus": "model_on_count"}
# 80% of a normal distribution lies within this many standard deviations.
_NORMAL = 1.28
# That figure counts as much as the errors of this many groups.
_NORMAL_GROUPS = 2
_LEAST_NOISE = 0.03
_MOST_FOLDS = {"model": 24, "model_gpu": 24, "num_gpus": 8}
_FEWEST_FOLDS = {"model": 8, "model_gpu": 4, "num_gpus": 3}
# In the units of `Problem.cost`, for one kind of backtest.
_BUDGET = 8_000_000


def deal(jobs: pl.DataFrame, cost: int) -> dict[str, dict[str, int]]:
    """The fold of each group. Groups share folds if they are many, and folds that hide the same jobs are one."""
    numbers: dict[tuple[str, ...], int] = {}
    folds: dict[str, dict[str, int]] = {}
    for hide, column in GROUPS.items():
        members: dict[str, list[str]] = {}
        for group, config_id in jobs.select(column, "config_id").iter_rows():
            members.setdefault(group, []).append(config_id)
        groups = sorted(members)
        count = min(len(groups), _MOST_FOLDS[hide], max(_FEWEST_FOLDS[hide], _BUDGET // cost))
        folds[hide] = {}
        for together in (groups[first::count] for first in range(count)):
            hidden = tuple(sorted(each for group in together for each in members[group]))
            folds[hide] |= dict.fromkeys(together, numbers.setdefault(hidden, len(numbers) + 1))
    return folds


@dataclass(frozen=True)
class _Refit:
    fit: Fit
    is_seen: list[bool]
    noise: float
    # Each observation's error, in its standard deviations.
    errors: Floats


class Backtest:
    """The fits of one quantity: fold 0 to all observations, and the others without some."""

    def __init__(self, observed: Observed, folds: Mapping[str, Mapping[str, int]]) -> None:
        self._problem = observed.problem
        self._is_exact = self._problem.relations == Relation.EQUALS
        everything = np.ones(observed.jobs.height, dtype=bool)
        first = self._refit(everything, None)
        # What is an outlier depends on how noisy the runs are.
        self._problem.scale = max(self._problem.scale, first.noise)
        self._refits = {0: self._refit(everything, first.fit)}
        # For each kind of backtest, the held-out errors and their groups.
        self._errors: dict[str, tuple[Floats, np.ndarray]] = {}
        for hide, column in GROUPS.items():
            groups = observed.jobs[column].to_list()
            fold_of = np.array([folds[hide][group] for group in groups])
            errors = np.zeros(len(groups))
            for fold in sorted(set(folds[hide].values())):
                is_hidden = fold_of == fold
                if fold not in self._refits:
                    whole = self._refits[0]
                    self._refits[fold] = self._refit(~is_hidden, whole.fit) if is_hidden.any() else whole
                errors[is_hidden] = self._refits[fold].errors[is_hidden]
            counts = self._is_exact & ~np.isnan(errors)
            self._errors[hide] = errors[counts], fold_of[counts]

    def _refit(self, shown: np.ndarray, start: Fit | None) -> _Refit:
        problem = self._problem
        fit = problem.fit(shown, start)
        totals, deviations = problem.predict(fit)
        misses = np.abs(problem.observed - totals)
        own = np.sort(misses[shown & self._is_exact])
        noise = max(_LEAST_NOISE, own[len(own) * 4 // 5] / _NORMAL if len(own) else 0)
        is_seen = problem.is_seen(shown)
        # A speed that would be declined has no error.
        errors = np.where(problem.lacks("regime", is_seen), np.nan, misses / np.hypot(deviations, noise))
        return _Refit(fit, is_seen.tolist(), noise, errors)

    def coefficients(self) -> Iterator[tuple[int, str, str, float, float]]:
        for fold, refit in self._refits.items():
            values = zip(
                refit.fit.log_factors.tolist(), refit.fit.variances.tolist(), refit.is_seen, strict=True
            )
            for (key, effect), (value, variance, is_seen) in zip(
                self._problem.coefficients, values, strict=True
            ):
                if is_seen and key != SLACK:
                    yield fold, key, effect.scope, value, variance

    def noise(self, fold: int) -> float:
        return self._refits[fold].noise

    def spread(self, hide: str, fold: int) -> float:
        """A fold's own errors have no say in its range."""
        errors, folds = self._errors[hide]
        others = np.sort(errors[folds != fold])
        if not len(others):
            return _NORMAL
        count = len(np.unique(folds[folds != fold]))
        return float(count * others[len(others) * 4 // 5] + _NORMAL_GROUPS * _NORMAL) / (
            count + _NORMAL_GROUPS
        )

    def slack(self, fold: int) -> float:
        values = zip(self._problem.coefficients, self._refits[fold].fit.log_factors, strict=True)
        return next((float(np.exp(-value)) for (key, _), value in values if key == SLACK), 1.0)
