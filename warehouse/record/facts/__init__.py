"""Learn the facts of a run: its code, libraries, GPUs and place."""
