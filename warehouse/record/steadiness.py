"""When a run's rate is known to 1%."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, median, stdev

_PRECISION = 0.01
_FEWEST_SECONDS = 5.0
# A few quick steps may agree by chance.
_ENOUGH_STEPS, _ENOUGH_SECONDS = 30, 60.0
_STRETCHES = 10
# Student's t for 99% and nine degrees of freedom. To look again and again brings that down to about 95%.
_T = 3.25


def is_steady(
    seconds: Sequence[float], work: Sequence[float], n_steps: float, is_summed: bool = True
) -> bool:
    """Of the logged steps after the warm-up: how long each took, and its steps or tokens.

    Neighbouring steps are alike, so the error is taken from the means of ten stretches of them. A drift or a long
    warm-up sets the stretches apart, and so keeps the run going. Unless `is_summed`, the rate will be a median.

    >>> is_steady([1.0, 1.01] * 20, [1] * 40, 40), is_steady([1.0] * 20 + [1.1] * 20, [1] * 40, 40)
    (True, False)
    """
    least_seconds = _FEWEST_SECONDS if n_steps >= _ENOUGH_STEPS else _ENOUGH_SECONDS
    if len(seconds) < _STRETCHES or sum(seconds) < least_seconds:
        return False
    edges = [len(seconds) * number // _STRETCHES for number in range(_STRETCHES + 1)]
    paces = [
        sum(seconds[start:end]) / sum(work[start:end])
        if is_summed
        else median(time / amount for time, amount in zip(seconds[start:end], work[start:end], strict=True))
        for start, end in pairwise(edges)
    ]
    return bool(_T * stdev(paces) / _STRETCHES**0.5 <= _PRECISION * fmean(paces))
