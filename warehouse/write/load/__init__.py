"""An ingest: plan what to read, read it into a draft, and say what happened."""
