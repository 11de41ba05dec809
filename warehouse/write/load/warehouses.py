"""Tell a name that is another warehouse from a folder of results."""

import os
from pathlib import Path

from ingest.errors import SourceError, TunehouseError
from ingest.files import BUCKET_SCHEMES
from ingest.files.own_output import MARKER
from warehouse.store.snapshot import MANIFEST, Snapshot, current


def warehouse_at(name: str, own: Path) -> Snapshot | None:
    """Its newest snapshot, if the name is a warehouse's."""
    try:
        if name.startswith(BUCKET_SCHEMES) and "*" not in name:
            from ingest.files.bucket import Bucket
            from warehouse.store.remote.mirror import Mirror

            return Mirror(name).pull() if {MANIFEST, MARKER} <= Bucket(name).top()[0].keys() else None
        if not all(os.path.isfile(os.path.join(name, file)) for file in (MANIFEST, MARKER)):
            return None
        if os.path.realpath(name) == str(own):
            raise SourceError("it is this very warehouse. Name another, or give --warehouse.")
        return current(Path(name).resolve())
    except (TunehouseError, OSError) as error:
        raise SourceError(str(error)) from None
