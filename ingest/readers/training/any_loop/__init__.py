"""One reader for any loop that prints its steps, such as nanoGPT's or a user's own.

`figures` says what the numbers of a line mean, `lines` finds the steps, `header` the facts before them, and `runs`
settles what a label leaves open. `reader` writes the result in one form, for the reader of consoles.
"""
