"""From stored readings to runs: duplicates, joining, ids and the derived tables."""
