"""Which readings of logs, output folders and trackers are one run.

A reading is a run as one version of a file shows it.
`queries/derived/logs/log_members.sql` lists the readings, and `members` makes its rows from them.
"""

from warehouse.write.resolve.joining.roles import members

__all__ = ["members"]
