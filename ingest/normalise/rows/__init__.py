"""Complete, check and key the typed rows."""
