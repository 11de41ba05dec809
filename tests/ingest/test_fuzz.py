"""Damaged files of every kind end in rows, rejects or a clear error: never a traceback or a lost row."""

import gzip
import json
import os
import random

import pytest

from ingest.files.discover import Input
from ingest.files.document import Document
from ingest.options import Options
from ingest.pipeline import Failed, Pipeline
from ingest.records import Batch
from tests.ingest.readers.tables.test_viewer_paste import PASTE
from tests.support import EXAMPLES

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("TUNEHOUSE_FUZZ_ROUNDS", 30))
ROWS = [
    {
        "model": "a",
        "gpus": 2,
        "tokens/s": 1200.5,
        "date": "2026-04-15 11:29",
        "status": "ok",
        "lr": 1e-5,
        "loss": 2,
    },
    {
        "model": "b",
        "gpus": 4,
        "tokens/s": None,
        "date": "15.04.2026",
        "status": "OOM",
        "settings": {"k": [1]},
    },
]
SEEDS = {
    **{
        path.name: "\n".join(path.read_text().split("\n")[:40])
        for path in EXAMPLES.iterdir()
        if path.is_file()
    },
    "semicolons": 'model;gpus;tokens/s;date;notes\na;2;1.200,5;03/04/2026;"x;\ny"\nb;4;7,5k;13/04/2026;\n',
    "paste": PASTE,
    "wrapped": "| task,model,size,num_gpus,mbs,gbs | |\n| lora,llama3,8b,8,1,32 | |\n",
    "json": json.dumps(ROWS, indent=1),
    "json lines": "\n".join(map(json.dumps, ROWS)),
    "markdown": "# 26.02\n## Model: a\n| System | #-GPUs | Tokens/s/GPU |\n|---|---|---|\n| h100 | 8 | 39 (35) |\n",
}
SPLINTERS = [
    *(bytes([byte]) for byte in b"\"',;|\t\n\r\0\xff\\{}[]:#*^$-.e% "),
    *(
        b"1e999",
        b"-1",
        b"NaN",
        b"9" * 30,
        b"null",
        b"\xef\xbb\xbf",
        "٣²".encode(),
        b"\\ud800",
        b"^.*$",
        b'""',
    ),
]


def damaged(data, chance):
    for _ in range(chance.randint(1, 5)):
        at = chance.randrange(len(data) + 1)
        end = at + chance.choice([0, 0, 1, 3, 40])
        data = chance.choice(
            [data[:at] + chance.choice(SPLINTERS) + data[end:]] * 5
            + [data[:at] + data[end:], data[:end] + data[at:], data[:at]]
        )
    return chance.choice(
        [data] * 12 + [gzip.compress(data), gzip.compress(data)[:-9], data.decode("latin-1").encode("utf-16")]
    )


def events(path):
    document = Document(Input(str(path), str(path), named=True), Options())
    return list(Pipeline({}).read([("source", document)]))


@pytest.mark.parametrize("name", sorted(SEEDS))
def test_damage_ends_in_rows_rejects_or_a_clear_error(tmp_path, name):
    chance = random.Random(name)
    for _ in range(ROUNDS):
        (tmp_path / "input").write_bytes(damaged(SEEDS[name].encode(), chance))
        for event in events(tmp_path / "input"):
            if isinstance(event, Failed):
                assert str(event.error)
            elif isinstance(event, Batch) and event.table == "rejects":
                assert event.rows["reason"].null_count() == 0


def test_damage_to_some_lines_never_costs_or_changes_another(tmp_path):
    chance = random.Random(2)
    for _ in range(ROUNDS):
        lines = [f"m{n},{n},{n}.5,note".encode() for n in range(2, 14)]
        hit = chance.sample(range(len(lines)), 2)
        for index in hit:
            at = chance.randrange(len(lines[index]))
            splinter = chance.choice([each for each in SPLINTERS if each not in (b"\n", b"\0")])
            lines[index] = lines[index][:at] + splinter + lines[index][at:]
        (tmp_path / "input").write_bytes(b"\n".join([b"model,num_gpus,tokens_per_second,notes", *lines]))
        batches = [event for event in events(tmp_path / "input") if isinstance(event, Batch)]
        runs = next(each.rows for each in batches if each.table == "runs")
        rates = dict(runs.select("source_line", "tokens_per_second").rows())
        assert {line: rates.get(line) for line in range(2, 14) if line - 2 not in hit} == {
            line: line + 0.5 for line in range(2, 14) if line - 2 not in hit
        }, lines
