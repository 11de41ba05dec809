"""Which code a command runs: its commit, and a hash that changes when the code does."""

import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from warehouse.record.process.asking import output_of

_SCRIPTS = (".py", ".sh")
_SOURCES = (*_SCRIPTS, ".yaml", ".yml", ".toml")
_LARGEST_BYTES = 1 << 20
# CI checks out a commit, and names its branch in one of these.
_BRANCH_VARIABLES = ("GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME", "BUILDKITE_BRANCH")


@dataclass(frozen=True)
class Commit:
    id: str
    branch: str | None
    # Whether a tracked file differs from it.
    is_dirty: bool
    # A hash of the differences in code and configs, if there are any.
    changes: str | None


def named_files(command: Sequence[str]) -> list[Path]:
    """The files among the arguments, also in `--config=a.yaml` and in the text of `sh -c`."""
    words = [*command, *(word for argument in command for word in re.split(r"[\s=;&|'\"]+", argument))]
    return [Path(word) for word in dict.fromkeys(words) if os.path.isfile(word)]


def script_of(command: Sequence[str]) -> Path | None:
    return next((path for path in named_files(command) if path.suffix in _SCRIPTS), None)


def _git(command: Sequence[str], *arguments: str) -> bytes | None:
    """In the repository of the script, else in that of the current folder."""
    script = script_of(command)
    for folder in dict.fromkeys([script.parent if script else Path(), Path()]):
        if (printed := output_of("git", "--no-optional-locks", *arguments, cwd=folder)) is not None:
            return printed
    return None


def commit_of(command: Sequence[str]) -> Commit | None:
    status = _git(command, "status", "--porcelain=v2", "--branch", "--untracked-files=no") or b""
    lines = status.decode(errors="replace").splitlines()
    head = dict(line.split(" ", 2)[1:] for line in lines if line.startswith("# branch."))
    if head.get("branch.oid", "(initial)") == "(initial)":
        return None
    branch: str | None = head["branch.head"]
    if branch == "(detached)":
        branch = next(filter(None, map(os.environ.get, _BRANCH_VARIABLES)), None)
    is_dirty = any(not line.startswith("#") for line in lines)
    # A tracked file of another kind may be an output, which changes with each run.
    patterns = [
        f":(top)*{suffix}" for suffix in (*_SOURCES, ".c", ".cc", ".cpp", ".cu", ".cuh", ".h", "config*.json")
    ]
    changes = _git(command, "diff", "--no-ext-diff", "HEAD", "--", *patterns) if is_dirty else None
    return Commit(
        head["branch.oid"], branch, is_dirty, hashlib.sha256(changes).hexdigest()[:8] if changes else None
    )


def fingerprint(command: Sequence[str]) -> str:
    """Of the commit, the changes to it, the scripts and configs that are named, and the modules beside a script."""
    commit = commit_of(command)
    digest = hashlib.sha256(ascii(commit and (commit.id, commit.branch, commit.changes)).encode())
    files = {
        path
        for path in named_files(command)
        if path.suffix in _SOURCES or os.access(path, os.X_OK) or re.search("config|ds_|zero", path.name)
    }
    home = script.parent if (script := script_of(command)) else Path()
    files.update(home.glob("*.py"), home.glob("*/*.py"))
    for path in sorted(files):
        with suppress(OSError), path.open("rb") as file:
            digest.update(os.fsencode(path) + hashlib.sha256(file.read(_LARGEST_BYTES)).digest())
    return digest.hexdigest()
