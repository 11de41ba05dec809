"""One module for each trainer. A module is found by its `TRAINER`."""
