import random

import pytest

from tests.support import EXAMPLES, one, read_rows, shared, write_rows

PASTE = """Dataset Viewer
model stringclasses 2
values | num_gpus float64 1 32 | tokens_per_second float64 43.5 302k ⌀ |
|---|---|---|
a | 2 | 4,096 |
b | 1 | null |
c | 1 |
d | 1 | 4,0
End of preview.
"""


def test_a_paste_with_page_text_and_cut_rows(parse):
    found = parse(PASTE, "paste.txt")
    assert found.sql("SELECT model, tokens_per_second, source_line FROM runs ORDER BY 1").rows() == [
        ("a", 4096, 5),
        ("b", None, 6),
    ]
    assert found.sql("SELECT source_line FROM rejects ORDER BY 1").rows() == [(7,), (8,)]


def test_a_wrapped_line_that_is_cut_is_rejected(parse):
    found = parse("| model,num_gpus,tokens_per_second | |\n|---|---|\n| a,1,100 | |\n| b,1,10", "paste.txt")
    assert one(found, "SELECT model, tokens_per_second FROM runs") == ("a", 100)
    assert one(found, "SELECT source_line FROM rejects") == 4


@pytest.mark.slow
def test_the_sample_paste(warehouse):
    result = warehouse.ingest(shared("samples/finetuning"))
    assert (result.rows_loaded, result.rows_rejected) == (100, 0)
    outcomes = warehouse.sql("SELECT outcome, count(*) FROM run_metrics GROUP BY 1 ORDER BY 1").rows()
    assert outcomes == [("failed", 88), ("ran", 12)]
    assert warehouse.ingest(shared("samples/finetuning")).added == {}


def test_the_paste_and_a_later_export_at_full_precision_are_the_same_runs(warehouse, tmp_path):
    chance = random.Random(1)
    rows = read_rows(EXAMPLES / "finetuning.csv")
    for row in rows:
        row["lh_created_at"] = "2026-09-01 08:00:00+00:00"
        for name, cell in row.items():
            if cell and ("gpu_" in name or "dataset_" in name) and name != "gpu_model":
                row[name] = repr(float(cell) + chance.uniform(-4.9e-7, 0 if cell == "100" else 4.9e-7))
    result = warehouse.ingest(shared("samples/finetuning"), write_rows(tmp_path / "full.csv", rows))
    assert (result.rows_loaded, result.rows_duplicate) == (100, 100)
