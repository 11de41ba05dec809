"""Take secrets and private text out of what earlier releases stored. Every row, key and id stays.

The draft is cleaned like any change. The earlier snapshots can only be changed in place, so that waits until the
draft is published, and a mark in its folder makes each later write try again until it is done.
"""

import hashlib
import io
import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from ingest.normalise.rows.private import without_private
from ingest.vocabulary.redaction import WITHHELD, may_be_private, redacted, redacted_map
from warehouse.store import disk
from warehouse.store.draft import Draft
from warehouse.store.snapshot import MANIFEST, REFUSED, SNAPSHOTS, folder_of

_MARK = "earlier snapshots are not cleaned yet"
_CLEANED = ".cleaned.parquet"


def withhold_secrets(draft: Draft) -> None:
    parts = [(name, part) for name, parts in draft.tables.items() for part in parts]
    exposed = _with_private_columns([draft.root / part.path for _, part in parts])
    for name, part in parts:
        if _cleaned(draft.root / part.path, exposed) is not None:
            draft.rewrite(name, [part], _without_private(draft.read(name, parts=[part]), exposed))
    if not draft.is_dry_run:
        disk.write(draft.root / folder_of(draft.base.number + 1) / _MARK, b"")


def clean_earlier_snapshots(root: Path) -> None:
    """The caller holds the writer's lock. Wherever this is cut off, each manifest names whole files."""
    if not (marks := list(root.glob(f"{SNAPSHOTS}/*/{_MARK}"))):
        return
    files = sorted(root.glob(f"{SNAPSHOTS}/*/*.parquet"))
    exposed = _with_private_columns(files)
    copies: dict[str, dict[str, Any]] = {}
    for path in files:
        if (data := _cleaned(path, exposed)) is not None:
            disk.replace(copy := path.with_suffix(_CLEANED), data)
            copies[path.relative_to(root).as_posix()] = {
                "path": copy.relative_to(root).as_posix(),
                "sha256": hashlib.sha256(data).hexdigest(),
                "size": len(data),
            }
    for path in (root / MANIFEST, *root.glob(f"{SNAPSHOTS}/*/*.json"), *root.glob("alerts/*.json")):
        _clean_json(path, copies)
    if (data := _cleaned(root / f"{REFUSED}.parquet", ())) is not None:
        disk.replace(root / f"{REFUSED}.parquet", data)
    _clean_json(root / "unread.json", {})
    for path in (*(root / name for name in copies), *marks):
        disk.remove(path)


def _read(path: Path) -> pl.DataFrame:
    """No rows, for a file that is missing or damaged: `check` reports those."""
    with suppress(OSError, pl.exceptions.PolarsError):
        return pl.read_parquet(path, glob=False, hive_partitioning=False)
    return pl.DataFrame()


def _with_private_columns(files: list[Path]) -> set[str]:
    """The sources that had a column for secrets or samples. Their rejected lines hold it without its name."""
    found: set[str] = set()
    for rows in map(_read, files):
        for name in {"settings", "extra"}.intersection(rows.columns if "source_id" in rows.columns else ()):
            keys = rows[name].unique().str.extract_all(r'"[^"]*":').explode().drop_nulls().unique()
            if private := list(filter(may_be_private, keys)):
                found.update(rows.filter(pl.col(name).str.contains_any(private))["source_id"])
    return found


def _without_private(rows: pl.DataFrame, exposed: Collection[str]) -> pl.DataFrame:
    if "raw_text" in rows.columns:
        rows = rows.with_columns(rows["raw_text"].set(rows["source_id"].is_in(list(exposed)), WITHHELD))
    return without_private(rows)


def _cleaned(path: Path, exposed: Collection[str]) -> bytes | None:
    """The file's new content; None if it needs none."""
    rows = _read(path)
    if (clean := _without_private(rows, exposed)).equals(rows):
        return None
    clean.write_parquet(buffer := io.BytesIO(), compression="snappy")
    return buffer.getvalue()


def _clean_json(path: Path, copies: dict[str, dict[str, Any]]) -> None:
    def cleaned(value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            if name in ("set", "override"):
                return redacted_map(value)
            return {key: cleaned(inner, key) for key, inner in value.items()} | copies.get(
                str(value.get("path")), {}
            )
        if isinstance(value, list):
            return [cleaned(item, name) for item in value]
        if name == "options" and isinstance(value, str):
            return json.dumps(cleaned(json.loads(value)), sort_keys=True)
        return redacted(value) if isinstance(value, str) and not value.startswith("/") else value

    with suppress(FileNotFoundError, ValueError):
        stored = json.loads(path.read_bytes())
        if (clean := cleaned(stored)) != stored:
            disk.replace(path, json.dumps(clean, indent=1).encode())
