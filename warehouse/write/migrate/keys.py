"""A row's key follows what a migration changes in it, so that a copy that arrives later is still the same row."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from ingest.normalise.cells import maps
from ingest.normalise.rows.keys import EXTRA_KEY, extra_key, row_keys, scoped
from ingest.schema import TABLES
from warehouse.store.draft import Draft
from warehouse.store.snapshot import held


@contextmanager
def keys_following(draft: Draft) -> Iterator[None]:
    """Ids stay. So does a key that the row's values never gave, and one that would become another row's."""
    before = _keys(draft)
    yield
    old, source = pl.col("old"), pl.col("source_id")
    # A run that came back after the opposite outcome has the key of its night.
    of_its_night = pl.when(old == scoped(pl.col("was"), source)).then(scoped(pl.col("new"), source))
    new = pl.when(old == pl.col("was")).then("new").otherwise(of_its_night)
    keys = _keys(draft).join(before.select("old", was="new"), on="old").with_columns(new=new)
    keys = keys.filter(pl.col("new").is_unique(), ~pl.col("new").is_in(before["old"].implode()))
    for name in ("runs", held("runs")) if keys.height else ():
        for part in list(draft.parts(name)):
            rows = draft.read(name, parts=[part]).with_columns(
                pl.col("row_key").replace(keys["old"], keys["new"])
            )
            draft.rewrite(name, [part], rows)


def _keys(draft: Draft) -> pl.DataFrame:
    """The stored key of each run, and the one that its values give."""
    frames = [pl.DataFrame(schema={"old": pl.Int64, "source_id": pl.String, "new": pl.Int64})]
    for part in draft.parts("runs"):
        rows = draft.read("runs", parts=[part])
        if (extra := extra_key(maps.unpacked(rows["extra"]))) is not None:
            rows = rows.with_columns(extra.alias(EXTRA_KEY))
        frames.append(rows.select(old="row_key", source_id="source_id", new=row_keys(rows, TABLES["runs"])))
    return pl.concat(frames)
