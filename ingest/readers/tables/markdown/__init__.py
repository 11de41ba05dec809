"""Results that are published as tables in a Markdown page."""
