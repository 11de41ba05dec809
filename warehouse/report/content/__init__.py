"""What a report says: the rows of its sections, its findings, and the words for them."""
