"""The writes that read no file: remove, exclude, accept, roll back and repair."""
