"""Normalise: names, numbers, units and row checks, written once for every format."""
