"""A seeded fuzz: a damaged file gives rows, rejects or a clear error."""

import os
import random
import re

import pytest

from tests.ingest.readers.cluster.records import fixed_width, job, launch, sacct, sacct_json, scontrol

FILES = int(os.environ.get("TUNEHOUSE_FUZZ_FILES", 30))
ROWS = [job(JobID=each, Partition="gpu", SubmitLine="sbatch a") for each in ("7", "7.0", "8_1", "8_[2-9]")]
SOUND = {
    "scontrol": scontrol() + scontrol(id=8, array=" ArrayJobId=8 ArrayTaskId=1", state="RUNNING"),
    "parsable": sacct(*ROWS),
    "commas": sacct(*ROWS, separator=","),
    "fixed": fixed_width(*ROWS, AllocTRES=30),
    "json": sacct_json(array={"job_id": 5, "task_id": {"set": True, "number": 1}}),
    "launch": launch(NODES="n[1-2]", TP_SIZE=1),
}
PIECES = [
    "",
    "|",
    "\n",
    " ",
    "=",
    "+",
    ",",
    '"',
    "[",
    "\0",
    "é",
    "٣",
    "\\",
    "-1",
    "0",
    "1e999",
    "nan",
    "null",
]
PIECES += [
    "9" * 30,
    "2147483647",
    "[]",
    "{}",
    "true",
    '"\\ud800"',
    "JobID",
    "State",
    "9999-99-99",
    "a" * 5000,
]


def damaged(text, chance):
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(text) + 1)
        lines = text.splitlines(True) or [""]
        words = list(re.finditer(r'"\w+"|\w+', text))
        kind = chance.randrange(7)
        if kind == 0:
            text = text[:at]
        elif kind == 1:
            text = text[:at] + chance.choice(PIECES) + text[at + chance.randint(0, 8) :]
        elif kind == 2:
            lines.insert(
                chance.randrange(len(lines)), lines.pop(chance.randrange(len(lines))) * chance.randint(0, 2)
            )
            text = "".join(lines)
        elif kind == 3:
            text += chance.choice(list(SOUND.values()))
        elif words:
            word = chance.choice(words)
            text = text[: word.start()] + chance.choice(PIECES) + text[word.end() :]
    return text


@pytest.mark.slow
def test_damage_never_ends_in_a_traceback(warehouse, tmp_path):
    (tmp_path / "files").mkdir()
    for kind, text in SOUND.items():
        chance = random.Random(kind)
        for number in range(FILES):
            (tmp_path / "files" / f"{kind}.{number}.txt").write_text(damaged(text, chance))
    result = warehouse.ingest(tmp_path / "files")
    assert len(result.files) + len(result.failed) + len(result.skipped) == FILES * len(SOUND)
    read = (file.path for file in result.files if file.rows_read > file.rows_rejected)
    assert {os.path.basename(path).partition(".")[0] for path in read} == set(SOUND)
    assert [why for why in result.failed.values() if "fault in Tunehouse" in why] == []
    impossible = (
        "gpu_hours < 0 OR queue_seconds < 0 OR job_id IS NULL OR (ended_at IS NOT NULL AND NOT is_finished)"
    )
    assert warehouse.sql(f"FROM job_metrics WHERE {impossible}").height == 0
