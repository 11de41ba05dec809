"""Turn files into typed tables and rejected rows. Knows nothing of storage or SQL.

`errors`, `schema`, `names`, `options`, `facts` and `discover` import no data library, so that commands which
only query, or find nothing new, start quickly.
"""
