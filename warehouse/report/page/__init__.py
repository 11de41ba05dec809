"""A report as files: the page, the Markdown, and the folder that holds them."""
