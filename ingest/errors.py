"""The one family of errors. Each message names the cause and what to do."""

from collections.abc import Iterable
from difflib import get_close_matches

# The exit status of work that was done, but not all of it well.
NEEDS_ATTENTION = 3
UNKNOWN_LOGS = "logs of an unknown trainer"
UNCLEAR_TABLES = "tables that may hold results"
# The kinds of skipped file that a summary names.
MAY_HOLD_RESULTS = (UNKNOWN_LOGS, UNCLEAR_TABLES)


class TunehouseError(Exception):
    """The work failed and nothing changed."""

    exit_status = 1


class UsageError(TunehouseError):
    """A command, option or parameter is wrong."""

    exit_status = 2


class SourceError(TunehouseError):
    """One file cannot be read. The other files of the ingest still load."""


class UnrecognisedError(SourceError):
    """The file holds no results. Inside a folder it is skipped, and is no failure."""

    def __init__(self, message: str, kind: str = "files without results") -> None:
        super().__init__(message)
        # What a summary counts it as, in the plural.
        self.kind = kind


class NotMeasuredError(UnrecognisedError):
    """The file surely holds no measured training, so rows that were once read from it were read in error."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence with the nearest known names, led by a space; empty if none is near."""
    by_lower = {name.lower(): name for name in known}
    near = get_close_matches(word.lower(), by_lower, n=3, cutoff=0.6)
    near = near or [name for name in sorted(by_lower) if word and word.lower() in name][:3]
    return f" Did you mean {' or '.join(by_lower[name] for name in near)}?" if near else ""
