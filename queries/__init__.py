"""SQL only: `views/` (metrics), `saved/` (questions), `derived/` (stored results), `checks/` (bad rows)."""
