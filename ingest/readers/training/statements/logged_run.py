"""One run as one file shows it: a reading. It is stored as a row of `trainer_logs` that lists its records."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import polars as pl

from ingest.normalise.cells.maps import encode
from ingest.readers.training.known import trainers
from ingest.readers.training.trainer import Facts, Trainer
from ingest.records import polars_schema
from ingest.schema.logs import TRAINER_LOGS
from ingest.vocabulary.folder_names import folder_keys
from ingest.vocabulary.redaction import TOKEN

_MOST = 2**31
_SECRET = re.compile(TOKEN)
_PLACEHOLDER = re.compile(r"(?i)none|null|unknown|n/a|no devices? (?:were )?found|<.*>|\$\{.*\}|\$\w+")
_MAPS = ("settings.", "extra.")
_COLUMNS = TRAINER_LOGS.columns
_UNBOUNDED = ("num_tokens", "num_parameters", "part_of")


@dataclass(eq=False)
class LoggedRun:
    trainer: Trainer
    facts: Facts
    source_id: str | None
    form: str = "console"
    # What tells it from a run with the same records.
    identity: tuple[str, Facts] = field(default_factory=lambda: ("", {}))
    ending: str | None = None
    n_records: int = 0
    n_steps: int = 0
    # When each attempt began, for steps that give only the time since then.
    started_at: dict[int, datetime] = field(default_factory=dict)
    # The last line that was taken for it.
    last_line: int = 0
    # The recorder's: the hash of all records so far, their blocks, and what they show.
    chain: int = field(init=False)
    block_keys: list[int] = field(default_factory=list)
    seen: Facts = field(default_factory=dict)

    def __post_init__(self) -> None:
        salt, facts = self.identity
        self.chain = digest([self.trainer.name, self.form, salt, sorted(facts.items())])
        self.seen["first_chain"] = self.chain

    def summary(self) -> Facts:
        """Its facts and what its records show, once they are all made."""
        trainer = self.trainer
        # A statement's facts are settled when it is made.
        facts = settled(trainer, self.facts) if self.form == "console" else self.facts
        defaults = {
            "framework": trainer.name if trainer.name and trainer.is_framework else None,
            "mlperf_system": facts.get("mlperf_platform"),
            "warmup_records": trainer.warmup_records,
            "is_averaged": trainer.is_averaged,
            "logs_totals": trainer.logs_totals,
            "shows_run": self.n_records > 0,
            "origin": "recorded",
            "begins_late": self._begins_late() if self.form == "console" else None,
        }
        share = facts.get("micro_batch_size", 0) * facts.get("grad_accum", 0)
        if share and "num_gpus" not in facts and facts.get("global_batch_size", 0) % share == 0:
            defaults["num_replicas"] = facts.get("global_batch_size", 0) // share or None
        # A notebook logs no steps, so such an error may be of a later cell. The run's other files will tell.
        is_open = bool(facts.get("_is_caught")) and self.ending == "out_of_memory" and not self.n_steps
        return (defaults | self.seen | facts) | {
            "has_caught_oom": is_open or None,
            "source_id": self.source_id,
            "log_form": self.form,
            "log_ending": None if is_open else self.ending,
            "last_chain": self.chain,
            "block_keys": " ".join(map(str, self.block_keys)),
            "n_records": self.n_records,
            "n_step_records": self.n_steps,
            "num_tokens": facts.get("num_tokens") or self._last_count(),
        }

    def _begins_late(self) -> bool | None:
        """Whether its first step is further on than the first that a fresh start logs."""
        first, last = (self.seen.get(f"{end}_progress") for end in ("first", "last"))
        if first is None or last is None or self.n_steps < 2:
            return None
        # Progress may be an epoch with two decimals.
        return bool(first > 1.5 * (last - first) / (self.n_steps - 1) + 0.01)

    def _last_count(self) -> int | None:
        """A count of tokens is the whole run's only if the last step was logged."""
        tokens, last = self.seen.get("last_tokens"), self.seen.get("last_progress")
        is_whole = tokens and 0 < tokens < 2**53 and last and last == self.facts.get("num_epochs")
        return round(tokens or 0) if is_whole else None


def settled(trainer: Trainer, facts: Facts) -> Facts:
    """A header's facts as its trainer, and the wrapper around that, mean them."""
    wrapper = trainers().get(facts.get("wrapper") or trainer.name)
    own = wrapper.settle(dict(facts)) if wrapper and wrapper.wraps else dict(facts)
    for library in (library for library in trainers().values() if library.is_library):
        own = library.settle(own)
    return known(trainer.settle(own))


def digest(value: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(value).encode()).digest()[:8], "little", signed=True)


def known(facts: Mapping[str, Any]) -> Facts:
    """The facts that have a value. A count of 0 is none, nor is one that no job has, a placeholder or a key."""
    return {name: value for name, value in facts.items() if _is_known(name, value)}


def _is_known(name: str, value: object) -> bool:
    if isinstance(value, str):
        if len(value) >= 12 and _SECRET.search(value):
            return False
        return bool(value) and (name.startswith(("_", *_MAPS)) or not _PLACEHOLDER.fullmatch(value))
    if name.startswith(_MAPS) or name in ("warmup_records", "levels_up"):
        return value is not None
    return bool(value) and (name in _UNBOUNDED or not isinstance(value, int) or 0 < value < _MOST)


def stored(readings: list[Facts]) -> pl.DataFrame:
    """Rows of `trainer_logs`."""
    rows = [_row(facts) for facts in readings]
    schema = polars_schema("trainer_logs")
    used = sorted(set().union(*rows))
    return pl.DataFrame(
        [pl.Series(name, [row.get(name) for row in rows], schema[name], strict=False) for name in used]
    )


def _row(facts: Facts) -> Facts:
    row: Facts = {}
    settings, extra = {}, {}
    for name, value in facts.items():
        if name in _COLUMNS:
            if value is not None:
                row[name] = value
        elif name.startswith("extra."):
            extra[name[6:]] = _text(value)
        elif name.startswith("settings."):
            settings[name[9:]] = _text(value)
    if settings:
        row["settings"] = encode(settings)
    if extra:
        row["extra"] = json.dumps(extra, sort_keys=True, separators=(",", ":"))
    for name in ("output", "resumed"):
        if folder := facts.get(f"{name}_dir"):
            row[f"{name}_keys"] = " ".join(folder_keys(str(folder))) or None
    if "/" in str(row.get("run_name")) and row["run_name"].startswith(("/", ".", "~")):
        row["run_name"] = row["run_name"].rstrip("/").rpartition("/")[2] or None
    return row


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
