"""An Excel workbook, each of whose sheets may hold a table."""

from ingest.pieces import Reader
from ingest.readers.xlsx.reader import read, recognise

READER = Reader("xlsx", recognise, read)
