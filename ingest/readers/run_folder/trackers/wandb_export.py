"""The CSV file that W&B exports from a project's table of runs: a row for each, with its config and summary."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from ingest.files.document import Document
from ingest.readers.run_folder.trackers.tracked import SUMMARY, TRAINER_ARGUMENT, tracked, tracked_runs
from ingest.readers.run_folder.trackers.wandb_log import summary_row
from ingest.readers.training.known import by_step
from ingest.readers.training.statements.statement import Statement
from ingest.records import Piece, Reader, reject, rejects
from ingest.vocabulary.config_keys import whole_number

_OWN = {"Name", "State", "Runtime", "Created", "ID", "GPU Type", "GPU Count", "Commit"}
_OWN |= {"Notes", "User", "Tags", "Sweep", "Agent", "Group", "Job Type", "Hostname", "Updated", "End Time"}
_TRAINERS = {TRAINER_ARGUMENT, "train/global_step", "train_runtime", "train/train_runtime"}
_ENDINGS = {"finished": "finish", "failed": "crash", "crashed": "crash", "killed": "interrupt"}
_METRICS = (*SUMMARY, "train_tokens_per_second", "num_input_tokens_seen")


def _is_export(header: Sequence[str]) -> bool:
    is_known = _TRAINERS.intersection(header) or ("_step" in header and by_step(dict.fromkeys(header)))
    return "Name" in header and bool(is_known and {"State", "Runtime", "Created"}.intersection(header))


def _recognise(document: Document) -> bool:
    first = document.head.partition("\n")[0]
    return "Name" in first and len(first) < 100_000 and _is_export(next(_rows(first)))


def _separator(text: str) -> str:
    return max(",;\t", key=text.partition("\n")[0].count)


def _rows(text: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=_separator(text))


def _as_exported(cell: str, has_decimal_commas: bool) -> str:
    """Undo what a spreadsheet does when it saves the file again."""
    if has_decimal_commas and re.fullmatch(r"-?\d+,\d+(?:[eE][-+]?\d+)?", cell):
        return cell.replace(",", ".")
    return cell.lower() if cell in ("TRUE", "FALSE") else cell


def _statement(cells: dict[str, str], has_summaries: bool) -> Statement | None:
    logged = {name: value for name, value in cells.items() if name not in _OWN}
    is_metric = {name: name.startswith(("train/", "eval/")) or name in _METRICS for name in logged}
    config = {name: value for name, value in logged.items() if not is_metric[name]}
    # Only Trainer's metrics can be told from its config by their names.
    metrics = logged if by_step(logged) else {name: logged[name] for name in logged if is_metric[name]}
    started_at = None
    with suppress(ValueError):
        created = datetime.fromisoformat(cells.get("Created", ""))
        started_at = created.timestamp() if created.tzinfo else None
    facts = {
        "tracker_id": cells.get("ID"),
        "run_name": cells.get("Name"),
        "git_commit": cells.get("Commit"),
        "gpu_model": cells.get("GPU Type"),
        "node_gpus": whole_number(cells.get("GPU Count")),
    }
    ending = _ENDINGS.get(cells.get("State", ""))
    if ending == "finish" and not has_summaries:
        ending = None  # The columns that would show Trainer's end were hidden when it was exported.
    history = [summary_row(metrics)] if metrics else []
    form = "wandb" if "ID" in cells else "wandb export"
    return tracked(form, config, history, facts, ending=ending, started_at=started_at)


def _read(document: Document) -> Iterator[Piece]:
    text = document.text()
    rows, has_decimal_commas = _rows(text), _separator(text) == ";"
    header, statements, bad = next(rows), [], []
    has_summaries = any(name.endswith("train_runtime") for name in header)
    for number, row in enumerate(rows, 2):
        pairs = zip(header, row, strict=False)
        cells = {
            name: _as_exported(cell, has_decimal_commas) for name, cell in pairs if cell not in ("", "-")
        }
        if not cells:
            continue
        if len(row) != len(header):
            bad.append(reject(number, f"it has {len(row)} cells, and the header {len(header)}.", None))
        elif statement := _statement(cells, has_summaries):
            statements.append(statement)
        else:
            bad.append(
                reject(number, "the run has no training metrics of a known trainer.", cells.get("Name"))
            )
    yield rejects(bad)
    yield from tracked_runs(document, statements)


READER = Reader("wandb export", _recognise, _read, claims_header=_is_export)
