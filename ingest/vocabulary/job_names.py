"""The job id in the name of a Slurm output file."""

import os
import re

_ID = r"\d+(?:_\d+)?"
_NAMES = tuple(
    re.compile(rf"{pattern}(?:\.(?:gz|zst|bz2))?", re.IGNORECASE)
    for pattern in (
        # Slurm's own slurm-%j.out and slurm-%A_%a.out, perhaps with a job's or a node's name.
        rf"slurm[-_.]({_ID})(?:[-_.][a-z].*|[-.]\d+)?\.(?:out|err|log|txt)",
        # submitit adds the task's rank.
        rf"({_ID})_\d+_log\.(?:out|err)",
        # %x-%j.out. A number under 100, one with a leading zero and the parts of a date are no job's.
        r"(?!.*\d{4}-\d\d-\d\d[-_T]\d+\.\w+(?:\.\w+)?$)(?:.*?[-_.])??([1-9]\d{2,7}(?:_\d{1,5})?)\.(?:out|err)",
    )
)
_STAMP = re.compile(r"20\d{6}[-_]\d{6}\.")


def job_id_of(path: str) -> str | None:
    """`123` for slurm-123.out or train-123.err, and `123_4` for a task of an array.

    >>> job_id_of("logs/slurm-160875.out")
    '160875'
    """
    name = os.path.basename(path)
    if _STAMP.search(name):
        return None
    return next((match[1] for pattern in _NAMES if (match := pattern.fullmatch(name))), None)
