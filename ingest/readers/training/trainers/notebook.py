"""What a notebook shows apart from the cell that trains, such as its GPU. `notebook.py` writes it in this form."""

import json

from ingest.readers.training.trainer import Mark, Trainer

FACTS = "@@notebook "

TRAINER = Trainer(
    name="notebook",
    is_library=True,
    is_framework=False,
    literals=(FACTS,),
    evidence=f"^{FACTS}",
    read_line=lambda text: (
        Mark(None, json.loads(text.removeprefix(FACTS))) if text.startswith(FACTS) else None
    ),
)
