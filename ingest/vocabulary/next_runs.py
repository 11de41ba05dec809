"""The answer of `next_runs`, which comes back as the rows of a sweep, or as a table with results added."""

import re

# What it says of a run besides its configuration.
ADVICE = frozenset(("place", "gpu_hours", "total_gpu_hours", "usd", "fit_verdict", "reason"))


def setup_of(text: str) -> dict[str, str]:
    """The values in a cell of `setup`. One may hold spaces, so it ends only where the next name begins.

    >>> setup_of("fsdp=full_shard auto_wrap r=8")
    {'fsdp': 'full_shard auto_wrap', 'r': '8'}
    """
    return dict(re.findall(r"(\w+)=(.*?)(?= \w+=|$)", text))
