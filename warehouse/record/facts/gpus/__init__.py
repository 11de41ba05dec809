"""Sample the GPUs of a run."""
