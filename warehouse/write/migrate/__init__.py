"""Bring a draft that began from a snapshot of an earlier format to the current one, before any other change."""

from collections.abc import Callable

from warehouse.store.draft import Draft
from warehouse.store.snapshot import FORMAT
from warehouse.write.migrate.first_logs import complete_first_logs
from warehouse.write.migrate.git_columns import git_columns
from warehouse.write.migrate.keys import keys_following
from warehouse.write.migrate.secrets import withhold_secrets
from warehouse.write.resolve.respelling import respell

# In order. Each runs once on what format 1 or 2 stored, and keeps every run's id.
STEPS: tuple[Callable[[Draft], None], ...] = (withhold_secrets, git_columns, complete_first_logs, respell)


def migrate(draft: Draft) -> None:
    if draft.format < FORMAT:
        with keys_following(draft):
            for step in STEPS:
                step(draft)
        draft.format = FORMAT
