"""A tracker's samples of the GPUs of its hosts, as facts about the run."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from ingest.readers.training.lookups import Record
from ingest.readers.training.trainer import Facts

# A card that was at work for less of the time is not the run's. `log_gpus.sql` has the same limit.
_BUSY_PCT = 5
PEAKS = ("peak_memory_gib", "gpu_memory_peak_pct")


class GpuSample(NamedTuple):
    wall_time: float
    gpu: str
    column: str  # One of `PEAKS`, or a column of means such as `gpu_power_avg_watts`.
    value: float
    # Whether the tracker saw the run's own process on the card.
    is_own: bool = False


def _summarised(column: str, values: Sequence[float]) -> float:
    return round(max(values) if column in PEAKS else fmean(values), 3)


def gpu_facts(samples: Iterable[GpuSample], history: Sequence[Record]) -> Facts:
    """Means between the first and the last record, and peaks, over the cards that were at work.

    Loading the model and sitting idle in a notebook afterwards would lower the means.
    """
    times = [record["wall_time"] for record in history if record.get("wall_time")]
    if len(times) < 2:
        return {}
    start, end = min(times), max(times)
    series: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    own = set()
    for sample in samples:
        if sample.is_own:
            own.add(sample.gpu)
        elif start <= sample.wall_time <= end and sample.value >= 0:
            series[sample.column][sample.gpu].append(sample.value)
    use = series.get("gpu_compute_avg_pct", {})
    busy = sorted(gpu for gpu, values in use.items() if fmean(values) >= _BUSY_PCT)
    cards = [gpu for gpu in busy if gpu in own] or busy
    facts: Facts = {"node_gpus": len(busy), "sampled_gpus": " ".join(cards)} if busy else {}
    for column, by_gpu in series.items():
        if figures := [_summarised(column, by_gpu[gpu]) for gpu in cards if gpu in by_gpu]:
            facts[column] = _summarised(column, figures)
    return facts
