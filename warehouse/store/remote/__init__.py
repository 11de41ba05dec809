"""A warehouse in a bucket. It has the layout of a local one, and is read and written through a local copy."""
