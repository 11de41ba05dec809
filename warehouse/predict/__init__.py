"""Predictions are worked out by the questions, so a write has nothing to fit."""

from warehouse.store.draft import Draft

LARGE = 0


def refit(draft: Draft, may_wait: bool = True) -> None:
    pass
