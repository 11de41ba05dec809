"""The `run.json` of `tunehouse run`: what the user said of the run, its command, its machine and its end."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from ingest.errors import SourceError, UsageError
from ingest.files.document import Document
from ingest.options import Options
from ingest.readers.training.statements.statement import Statement, stated
from ingest.readers.training.trainer import Facts
from ingest.records import Batch, Item, Note, Piece, Reader
from ingest.vocabulary.config_keys import facts_of
from ingest.vocabulary.recording import PLACEHOLDER, SIGNATURE, Recording, name_of, options_of

# Arguments that differ from one run or node to the next, and decide nothing.
_IGNORED = dict.fromkeys(("master_port", "master_addr", "main_process_ip", "rdzv_endpoint", "run_name"))
_VARIABLE = re.compile(r"micro_batch_size|settings\..+").fullmatch


def _facts(record: Recording) -> Facts:
    models = set(record.gpus.values())
    mixed = ["its GPUs are of several models"] * (len(models) > 1)
    extra = {
        "owner": record.owner,
        "host": record.host,
        "git_dirty": record.git_dirty,
        "exit_status": record.exit_status,
        "wall_seconds": record.wall_seconds,
        "stopped_by": record.cause if record.ending in ("stop", "interrupt") else None,
        **{f"{name}_version": version for name, version in record.versions.items()},
    }
    return {f"extra.{name}": value for name, value in extra.items()} | {
        "run_name": record.name,
        "job_id": record.job_id,
        "cluster": record.cluster,
        "output_dir": record.output_dir,
        # Changed code is no repeat of the commit's runs.
        "git_commit": f"{record.git_commit}-dirty.{record.git_changes}"
        if record.git_changes
        else record.git_commit,
        "git_branch": record.git_branch,
        "gpu_model": models.pop() if len(models) == 1 else None,
        "num_gpus": record.num_gpus,
        "num_nodes": record.num_nodes,
        "peak_memory_gib": record.peak_memory_gib,
        "failure_reason": record.cause if record.ending == "crash" else None,
        "problem": "; ".join([*record.problems, *mixed]),
    }


def _arguments(record: Recording) -> Facts:
    """A value that was filled in has the user's name for it already."""
    options = options_of(record.command)
    unfilled = options_of(record.template or record.command)
    filled = {f"extra.{name}" for name, value in options.items() if unfilled.get(name) != value}
    # A script of the user's own may mean something else by these.
    for name in {"world_size", "dtype", "r"} & options.keys():
        options[f"{name}_argument"] = options.pop(name)
    return {name: value for name, value in facts_of(options, _IGNORED).items() if name not in filled}


def _recipe(record: Recording) -> Facts:
    """What `tunehouse run` needs to make the run again, with our name for each value that it could vary."""
    given = {name_of(key): value for key, value in record.given.items()}
    words = [
        PLACEHOLDER.sub(
            lambda found: f"{{{name_of(found[1])}}}" if found[1] in record.given else found[0], word
        )
        for word in record.template or record.command
    ]
    for place, (option, value) in enumerate(pairwise(words), 1):
        names = [
            name.removeprefix("settings.")
            for name in facts_of(options_of([option, value]))
            if _VARIABLE(name)
        ]
        if (
            len(names) == 1
            and re.fullmatch(r"\w[\w.+-]*", value)
            and given.setdefault(names[0], value) == value
        ):
            words[place] = f"{{{names[0]}}}"
    flags = (f"--set {name}={shlex.quote(value)}" for name, value in given.items())
    # A shell leaves the braces around one word alone.
    quoted = (word if re.fullmatch(r"([\w./=-]|\{\w+\})+", word) else shlex.quote(word) for word in words)
    return {"extra.command": " ".join(quoted), "extra.given": " ".join(flags) or None}


def _read(document: Document) -> Iterator[Piece]:
    try:
        record = Recording.parse(document.json)
    except ValueError as error:
        raise SourceError(f"{error}. Restore the file as `tunehouse run` wrote it.") from None
    own = Statement(
        "recording",
        _facts(record) | _recipe(record),
        ending=record.ending,
        records_end=True,
        writer=(record.host, record.process) if record.host and record.process else None,
        started_at=record.started_at,
        levels_up=0,
        is_run=True,
    )
    arguments = Statement("recording arguments", _arguments(record), levels_up=0, rank="config")
    for piece in stated(document, [own, arguments]):
        yield Item((record.given, piece), _parse) if isinstance(piece, Item) else piece
    if own.ending and not record.ending:
        # A recorder that is killed together with its command shows nothing against the configuration.
        own.ending = "interrupt"


def _parse(items: list[tuple[str, tuple[dict[str, str], Item]]], options: Options) -> Iterator[Batch | Note]:
    """What was given to `tunehouse run` counts as `--set` does."""
    groups = defaultdict(list)
    for source_id, (given, item) in items:
        groups[tuple(given.items()), item.parse].append((source_id, item.value))
    for (pairs, parse), values in groups.items():
        try:
            yield from parse(values, Options(set=dict(pairs)).then(options))
        except UsageError as error:
            raise SourceError(f'{error} Mend it under "given" in this file.') from None


READER = Reader("recording", lambda document: f'"{SIGNATURE}":' in document.head[:200], _read)
