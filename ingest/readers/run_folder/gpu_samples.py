"""A tracker's readings of the GPUs of one host, as facts about the run."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from ingest.readers.training.lookups import Record
from ingest.readers.training.trainer import Facts

# A card that was at work for less of the time is not the run's.
_BUSY_PCT = 5
_PEAKS = ("peak_memory_gib", "gpu_memory_peak_pct")


class GpuSample(NamedTuple):
    wall_time: float
    gpu: int
    column: str  # One of `_PEAKS`, or a column of means such as `gpu_power_avg_watts`.
    value: float


def summarised(column: str, values: Sequence[float]) -> float:
    return round(max(values) if column in _PEAKS else fmean(values), 3)


def gpu_facts(readings: Iterable[GpuSample], history: Sequence[Record]) -> Facts:
    """Means between the first and the last record, and peaks, over the cards that were at work.

    Loading the model and sitting idle in a notebook afterwards would lower the means.
    """
    times = [each["wall_time"] for each in history if each.get("wall_time")]
    if len(times) < 2:
        return {}
    start, end = min(times), max(times)
    series: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for reading in readings:
        if start <= reading.wall_time <= end and reading.value >= 0:
            series[reading.column][reading.gpu].append(reading.value)
    use = series.get("gpu_compute_avg_pct", {})
    busy = [gpu for gpu, values in use.items() if fmean(values) >= _BUSY_PCT]
    facts: Facts = {"node_gpus": len(busy)} if busy else {}
    for column, by_gpu in series.items():
        if each := [summarised(column, by_gpu[gpu]) for gpu in busy if gpu in by_gpu]:
            facts[column] = summarised(column, each)
    return facts
