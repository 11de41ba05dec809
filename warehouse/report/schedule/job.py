"""What a scheduler is to run, with every path absolute."""

import shlex
import sys
from dataclasses import dataclass
from datetime import time
from pathlib import Path


def program() -> list[str]:
    """How to start this installation without a PATH."""
    script = Path(sys.executable).absolute().with_name("tunehouse")
    # -P keeps a `warehouse` or `queries` package in the current folder from being taken for ours.
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "warehouse"]


@dataclass(frozen=True)
class Job:
    at: time
    warehouse: str
    sources: list[str]
    # The spec, if any, and the options of `report`.
    report_arguments: list[str]
    out: Path
    webhook_variable: str
    env_file: Path | None = None
    log: Path | None = None

    @property
    def base(self) -> list[str]:
        return [*program(), "--warehouse", self.warehouse]

    @property
    def steps(self) -> dict[str, list[str]]:
        """The arguments that follow `base`."""
        return {
            "ingest": ["ingest", *self.sources],
            "check": ["check"],
            "report": ["report", *self.report_arguments, "--out", str(self.out)],
        }

    def command(self, step: str) -> str:
        return shlex.join([*self.base, *self.steps[step]])

    @property
    def script(self) -> str:
        """One line for `sh`. Whatever ingest says, the report is made; only a damaged warehouse stops it."""
        parts = []
        if self.log:
            parts.append(f"exec >>{shlex.quote(str(self.log))} 2>&1")
        if self.env_file:
            parts.append(f"set -a; . {shlex.quote(str(self.env_file))}")
        ingest, check, report = (f"th {shlex.join(arguments)}" for arguments in self.steps.values())
        parts.append(f'th() {{ {shlex.join(self.base)} "$@"; }}')
        return "; ".join([*parts, ingest, "ingested=$?", f"{check} && {report} && exit $ingested"])
