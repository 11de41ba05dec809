"""What trainers, and the tools that watch them, write. A new trainer is one module in `trainers/`."""
