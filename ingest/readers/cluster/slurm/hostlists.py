"""Slurm's short form of a list of hosts: `node[01-04,09],login`."""

import re
from math import prod

_HOST = r"(?:[\w.-]|\[\d{1,9}(?:-\d{1,9})?(?:,\d{1,9}(?:-\d{1,9})?)*\])++"
_LIST = re.compile(rf"{_HOST}(?:[,\s]++{_HOST})*+", re.ASCII)
_MOST_HOSTS = 10**7


def count_hosts(text: str) -> int | None:
    """How many hosts the list names; None if it is no list.

    >>> count_hosts("gpu[01-03,07],login1")
    5
    """
    if not _LIST.fullmatch(text) or text.startswith("None"):
        return None
    count = sum(prod(map(_size, re.findall(r"\[(.*?)\]", host))) for host in re.findall(_HOST, text))
    return count if 0 < count <= _MOST_HOSTS else None


def _size(ranges: str) -> int:
    bounds = (ends.split("-") for ends in ranges.split(","))
    return sum(max(int(ends[-1]) - int(ends[0]) + 1, 0) for ends in bounds)
