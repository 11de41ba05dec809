"""A console log's lines, clocks and progress bars, and where its runs begin and end."""
