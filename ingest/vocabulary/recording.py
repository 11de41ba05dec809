"""The folder that `tunehouse run` writes for a run, and the record of facts in it."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from ingest.vocabulary.headers import map_key, meaning

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
# The first key of a record, and the version of its layout.
SIGNATURE, VERSION = "tunehouse_recording", 1
RECORD, CONSOLE, SAMPLES = "run.json", "console.log", "gpus.csv"


def of_task(name: str, task: int) -> str:
    """The tasks of one `srun` share a folder.

    >>> of_task("run.json", 0), of_task("run.json", 2)
    ('run.json', 'run.2.json')
    """
    return name.replace(".", f".{task}.") if task else name


def name_of(key: str) -> str:
    """The column or the setting that a key of `--set` or `--vary` means.

    >>> name_of("mbs"), name_of("Flash-Attention")
    ('micro_batch_size', 'flash_attention')
    """
    return found.column if (found := meaning("runs", key)) else map_key(key)


def options_of(command: Sequence[str]) -> dict[str, str]:
    """The long options of a command, as the keys of a config.

    >>> options_of(["train.py", "--max-steps", "5", "--bf16", "--optim=sgd"])
    {'max_steps': '5', 'bf16': 'true', 'optim': 'sgd'}
    """
    options = {}
    for argument, following in zip(command, [*command[1:], "--"], strict=False):
        if found := re.fullmatch(r"--(\w[\w.-]*)(?:=(.*))?", argument):
            value = found[2] or ("true" if following.startswith("--") else following)
            options[found[1].replace("-", "_")] = value
    return options


@dataclass
class Recording:
    """What one recorder knows of its run. It is written before the command starts, and as more is learnt."""

    name: str
    command: list[str]
    # In Unix seconds.
    started_at: float
    # What `--set`, `--vary` and `--from` gave, and the command before they were filled in.
    given: dict[str, str] = field(default_factory=dict)
    template: list[str] = field(default_factory=list)
    # Equal for the runs of a sweep that are repeats of each other.
    key: str | None = None
    host: str | None = None
    process: int | None = None
    owner: str | None = None
    job_id: str | None = None
    cluster: str | None = None
    output_dir: str | None = None
    git_commit: str | None = None
    git_branch: str | None = None
    git_dirty: bool | None = None
    # A hash of the changes to its code that are not committed.
    git_changes: str | None = None
    # Of the driver and the libraries, by name.
    versions: dict[str, str] = field(default_factory=dict)
    # The model of each GPU of this task, by its id.
    gpus: dict[str, str | None] = field(default_factory=dict)
    # Of the whole run.
    num_gpus: int | None = None
    num_nodes: int | None = None
    peak_memory_gib: float | None = None
    wall_seconds: float | None = None
    # As a shell gives it: 128 and its number for a signal.
    exit_status: int | None = None
    # `finish`, `stop`, `interrupt`, `out_of_memory`, `host_out_of_memory` or `crash`. None while it runs.
    ending: str | None = None
    # The error of a crash, or the option that stopped it.
    cause: str | None = None
    problems: list[str] = field(default_factory=list)

    def as_json(self) -> bytes:
        return json.dumps({SIGNATURE: VERSION} | asdict(self), indent=2).encode() + b"\n"

    @classmethod
    def parse(cls, written: Any) -> "Recording":
        """From the file's JSON. Raises ValueError, with what is wrong."""
        if not isinstance(written, dict) or written.get(SIGNATURE) != VERSION:
            raise ValueError("it is not the record of a run that this release of Tunehouse can read")
        values = {field.name: written[field.name] for field in fields(cls) if field.name in written}
        for each in fields(cls):
            if each.name in values and not _is_of(values[each.name], each.type):
                raise ValueError(f'"{each.name}" has a value of the wrong kind')
        for name in {"name", "command", "started_at"} - values.keys():
            raise ValueError(f'"{name}" is missing')
        return cls(**values)


def _is_of(value: object, kind: Any) -> bool:
    if container := getattr(kind, "__origin__", None):
        items: Any = value.values() if isinstance(value, dict) else value
        return isinstance(value, container) and all(_is_of(item, kind.__args__[-1]) for item in items)
    return isinstance(value, kind) or (isinstance(value, int) and isinstance(0.0, kind))
