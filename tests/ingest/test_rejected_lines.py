"""A rejected line of a table with a private column keeps no text, whichever reader rejects it."""

from datetime import date

import pytest

from tests.ingest.normalise.reading import read_text
from tests.ingest.readers.tables.test_xlsx import workbook

HEADER, GOOD = ["model", "num_gpus", "tokens_per_second", "password"], ["m", 1, 5, "opensesame"]
OTHER = [["model", "num_gpus", "password"], ["m", 1, "opensesame"]]
FILES = {
    "a cell of a workbook": workbook({"Sheet": [HEADER, GOOD, ["m", date(2026, 1, 2), 5, "opensesame"]]}),
    "a sheet's other table": workbook({"Sheet": [HEADER[:3], GOOD[:3], *OTHER]}),
    "below a header that is unknown": "model,num_gpus,tokens_per_second\nm,1,5\nhost,password,user\na,opensesame,b\n",
    "the same in a workbook": workbook(
        {"Sheet": [HEADER[:3], GOOD[:3], ["host", "port", "db_pass"], ["node", 22, "opensesame"]]}
    ),
    "a code viewer": f"| {','.join(HEADER)} | |\n| m,1,5,opensesame | |\n| m,1,6,opensesame\n",
    "a dataset viewer": " string | ".join(HEADER) + " string |\n|---|---|---|---|\nm | 1 | opensesame |\n",
    "ado": "identifier,generatorid,password,finetune_full-is_valid\nm,grid,opensesame,not_measured\n",
    "XL-ML": "job_uuid,metadata_key,metadata_value\na,dtype,bf16\n,password,opensesame\n",
}


@pytest.mark.parametrize("name", FILES)
def test_the_text_is_withheld(tmp_path, name):
    read = read_text(tmp_path, FILES[name], "table")
    assert set(read.rows("raw_text", "rejects")) == {"[withheld]"}
    assert "opensesame" not in str(read.rows("reason", "rejects"))
