"""Results that are published as tables in a Markdown page."""

from ingest.pieces import Reader
from ingest.readers.markdown.reader import read, recognise

READER = Reader("markdown", recognise, read)
