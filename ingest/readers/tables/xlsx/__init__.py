"""An Excel workbook, each of whose sheets may hold a table."""
