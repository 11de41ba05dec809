"""The text files in the folder of an online W&B run: its config, its summary and a description of its host."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from ingest.files.document import Document
from ingest.readers.run_folder.trackers.tracked import config_facts, tracked, unknown
from ingest.readers.run_folder.trackers.wandb_log import summary_row
from ingest.readers.run_folder.trainer_config import yaml_of
from ingest.readers.training.statements.statement import Statement, stated
from ingest.readers.training.trainer import Facts
from ingest.records import Piece, Reader

_FOLDER = re.compile(r"run-\d{8}_\d{6}-([^/]+)/files/[^/]+$")


def _config(document: Document, facts: Facts) -> Statement | None:
    config = {key: item.get("value") for key, item in yaml_of(document).items() if isinstance(item, dict)}
    config.pop("_wandb", None)
    configured = config_facts(config)
    return Statement("wandb config", facts | configured) if configured else None


def _summary(document: Document, facts: Facts) -> Statement | None:
    if not isinstance(document.json, dict):
        return None
    row = summary_row(document.json)
    started_at = row["_timestamp"] - row["_runtime"] if row.keys() >= {"_timestamp", "_runtime"} else None
    # Under the form of the `.wandb` file, two ids are two runs.
    form = "wandb" if _FOLDER.search(document.path) else "wandb summary"
    return tracked(form, {}, [row], facts, started_at=started_at)


def _metadata(document: Document, facts: Facts) -> Statement | None:
    host = document.json if isinstance(document.json, dict) else {}
    cards = host.get("gpu_nvidia") or host.get("gpu_devices") or []
    names = {card.get("name") for card in cards if isinstance(card, dict)} or {host.get("gpu")}
    # On a host with several kinds of card, nothing says which was used.
    gpu = names.pop() if len(names) == 1 else None
    if isinstance(git := host.get("git"), dict) and isinstance(git.get("commit"), str):
        facts["git_commit"] = git["commit"]
    with suppress(ValueError):
        # In UTC, which older releases leave unsaid.
        moment = datetime.fromisoformat(str(host.get("startedAt")))
        facts["started_at"] = moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta())
    return Statement("wandb host", facts | {"gpu_model": gpu, "node_gpus": host.get("gpu_count")})


_FILES = {"config.yaml": _config, "wandb-summary.json": _summary, "wandb-metadata.json": _metadata}


def _recognise(document: Document) -> bool:
    if document.name == "config.yaml":
        return re.search(r"^(?:_wandb|wandb_version):", document.head, re.MULTILINE) is not None
    return document.name in _FILES


def _read(document: Document) -> Iterator[Piece]:
    folder = _FOLDER.search(document.path)
    # Files that were downloaded from W&B lie in a folder of any name.
    facts = {"tracker_id": folder[1] if folder else document.path.removesuffix(document.name)}
    if (statement := _FILES[document.name](document, facts)) is None:
        raise unknown()
    yield from stated(document, [statement])


READER = Reader("wandb files", _recognise, _read)
