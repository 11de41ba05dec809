"""Fit factors on the terms of one quantity, by Gauss-Newton steps on a robust loss with robust priors.

A job's total is the sum of its terms of side 0 and a norm of sides 1 and 2, as in `predicted_jobs.sql`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
# How sharply jobs go from running to failing at the limit of a card.
_EDGE = 0.05
# Jobs that share all their keys err together, so many of them count as this many.
_INDEPENDENT = 8
# Priors are Student's, of this many degrees, so that one odd model or setting does not bend the rest.
_TAIL = 3
_MOST_KEYS = 250
_MOST_STEPS = 40
_LONGEST_STEP = 0.7
_SMALLEST_GAIN = 0.01


class Relation(IntEnum):
    """What an observation says of the total."""

    EQUALS = 0
    # A peak on a full card: the job would have taken more of a larger one.
    REACHES = 1
    FAILED_AT = 2
    RAN_WITHIN = 3


@dataclass(frozen=True)
class Effect:
    kind: str
    scope: str
    prior: float
    terms: tuple[bool, ...]


@dataclass(frozen=True)
class Form:
    """The terms of a quantity, and the effects on them."""

    terms: list[str]
    sides: list[int]
    overlap: int
    effects: list[Effect]


@dataclass(frozen=True)
class Fit:
    log_factors: Floats
    variances: Floats
    loss: float


class Problem:
    """Observations of jobs: their terms, their keys, and a logarithm that each total stands in a relation to."""

    def __init__(
        self, form: Form, terms: Floats, keys: Sequence[str], observed: Floats, relations: NDArray[np.int64]
    ) -> None:
        self.terms, self.observed, self.relations = terms, observed, relations
        # Errors of a logarithm beyond this count less and less.
        self.scale = 0.1
        self._sides, self._overlap = np.array(form.sides), form.overlap
        self._by_side = np.eye(3)[self._sides]
        cells: dict[str, int] = {}
        self._cell = np.array([cells.setdefault(each, len(cells)) for each in keys])
        self._link([each.split("\x1f") for each in cells], form)

    def _link(self, cells: list[list[str]], form: Form) -> None:
        """Number the coefficients, and mark those of each cell. The rarest keys of a vast sweep get none."""
        counts = Counter(key for keys in cells for key in keys)
        by_kind: dict[str, list[Effect]] = {}
        for effect in form.effects:
            by_kind.setdefault(effect.kind, []).append(effect)
        known = [key for key in counts if key.partition(":")[0] in by_kind]
        known.sort(key=lambda key: (not key.startswith("regime:"), key.startswith("pairing:"), -counts[key]))
        self.coefficients: list[tuple[str, Effect]] = []
        numbers: dict[str, range] = {}
        for key in known[:_MOST_KEYS]:
            start = len(self.coefficients)
            self.coefficients += [(key, effect) for effect in by_kind[key.partition(":")[0]]]
            numbers[key] = range(start, len(self.coefficients))
        self._has = np.zeros((len(cells), len(self.coefficients)), dtype=np.float32)
        for row, keys in zip(self._has, cells, strict=True):
            row[[number for key in keys for number in numbers.get(key, ())]] = 1
        self._reached = np.array([effect.terms for _, effect in self.coefficients], dtype=np.float32)
        self._kinds = np.array([effect.kind for _, effect in self.coefficients])
        self._precisions = np.array([effect.prior**-2 for _, effect in self.coefficients])
        # Of one step, roughly.
        self.cost = len(self._cell) * len(self.coefficients)

    def _of_terms(self, values: Floats) -> Floats:
        """For each observation and term, the sum of its coefficients' values."""
        summed: Floats = (self._has @ (values[:, None] * self._reached).astype(np.float32))[self._cell]
        return summed

    def totals(self, log_factors: Floats, raised: Floats | float = 0) -> tuple[Floats, Floats]:
        """The logarithm of each total, and each term's share of it."""
        amounts = self.terms * np.exp(self._of_terms(log_factors) + raised)
        sides = amounts @ self._by_side
        norm = (sides[:, 1:] ** self._overlap).sum(axis=1, keepdims=True) ** (1 / self._overlap)
        shown = (sides / norm) ** (self._overlap - 1)
        shown[:, 0] = 1
        paid = amounts * shown[:, self._sides]
        total = paid.sum(axis=1)
        return np.log(total), paid / total[:, None]

    def predict(self, fit: Fit) -> tuple[Floats, Floats]:
        """The logarithm of each total, and how far it rises if every term is a standard deviation higher."""
        totals, _ = self.totals(fit.log_factors)
        variances = self._of_terms(fit.variances * (self._kinds != "setting"))
        return totals, self.totals(fit.log_factors, np.sqrt(variances))[0] - totals

    def is_seen(self, shown: Flags) -> Flags:
        """For each coefficient, whether one of these observations has it."""
        return np.asarray(self._has[np.unique(self._cell[shown])].any(axis=0))

    def lacks(self, kind: str, is_seen: Flags) -> Flags:
        """For each observation, whether it has a coefficient of this kind that was not seen."""
        return np.asarray(self._has[:, (self._kinds == kind) & ~is_seen][self._cell].any(axis=1))

    def _losses(self, totals: Floats) -> tuple[Floats, Floats, Floats]:
        """Each observation's loss, the pull on its total, and the curvature. All tails are Student's, of 2 degrees."""
        error = self.observed - totals
        counts = (self.relations == Relation.EQUALS) | (error > 0)
        stiffness = counts / (self.scale**2 + error**2 / 2)
        loss = counts * np.log1p(error**2 / (2 * self.scale**2))
        is_outcome = self.relations >= Relation.FAILED_AT
        if not is_outcome.any():
            return loss, error * stiffness, stiffness
        sign = np.where(self.relations == Relation.FAILED_AT, 1, -1)
        margin = -sign * error / _EDGE
        root = np.sqrt(2 + margin**2)
        chance = 0.5 + margin / (2 * root)
        slope = 1 / (root**3 * chance)
        curvature = slope * np.maximum(slope, 3 / (np.abs(margin) + 3)) / _EDGE**2
        return (
            np.where(is_outcome, -np.log(chance), loss),
            np.where(is_outcome, sign * slope / _EDGE, error * stiffness),
            np.where(is_outcome, curvature, stiffness),
        )

    def fit(self, shown: Flags, start: Fit | None = None) -> Fit:
        """The most likely factors, given only the observations that are shown."""
        sizes = np.bincount(self._cell, shown)
        weights = shown * (_INDEPENDENT / np.maximum(sizes, _INDEPENDENT))[self._cell]

        def state(values: Floats) -> tuple[float, Floats, Floats, Floats]:
            totals, shares = self.totals(values)
            losses, pulls, curvatures = self._losses(totals)
            loss = float(
                weights @ losses + (_TAIL + 1) / 2 * np.log1p(self._precisions * values**2 / _TAIL).sum()
            )
            return loss, shares, weights * pulls, weights * curvatures

        values = start.log_factors * self.is_seen(shown) if start else np.zeros(len(self._precisions))
        loss, shares, pulls, curvatures = state(values)
        has = self._has[self._cell]
        for _ in range(_MOST_STEPS):
            precisions = self._precisions * (_TAIL + 1) / (_TAIL + self._precisions * values**2)
            # Single precision halves the time, and is far finer than any measurement.
            slopes = shares.astype(np.float32) @ self._reached.T
            slopes *= has
            pull = pulls.astype(np.float32) @ slopes - precisions * values
            slopes *= np.sqrt(curvatures, dtype=np.float32)[:, None]
            hessian = slopes.T @ slopes + np.diag(precisions)
            step = np.linalg.solve(hessian, pull)
            step /= max(1, np.abs(step).max() / _LONGEST_STEP)
            while (after := state(values + step))[0] > loss and np.abs(step).max() > 1e-4:
                step /= 2
            values, gain = values + step, loss - after[0]
            loss, shares, pulls, curvatures = after
            if gain < _SMALLEST_GAIN * max(1, weights.sum() / 200):
                break
        return Fit(values, 1 / np.diag(hessian), loss)
