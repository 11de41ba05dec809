"""Seeded damage to each kind of file: it loads or is refused with a message, and what loads adds up."""

import random
import re

import pytest

from tests.ingest.readers.training import test_console, test_elastic
from tests.ingest.readers.training.writers import Cases
from tests.support import FIXTURES

HF_TINY = FIXTURES / "hf_tiny"
SEEDS = [
    *(
        test_console.FILES[name]
        for name in ("plain.log", "titan.log", "bars.log", "sweep.log", "requeued.log")
    ),
    *(test_console.FILES[name] for name in ("one_missed/result_1.txt", "power/smi.csv", "hf_bars.log")),
    *(
        test_elastic.FILES[name]
        for name in ("live.log", "inside.jsonl", "scale_up/records.jsonl", "exported.json")
    ),
    *(
        (HF_TINY / name).read_bytes().decode()
        for name in ("console.log", "trainer_state.json", "all_results.json")
    ),
]
ODD_NUMBERS = [
    "0",
    "-1",
    "1e308",
    "9" * 25,
    "nan",
    "NaN",
    "inf",
    "",
    "null",
    "1.5",
    "[]",
    '"x"',
    "2147483647",
    "٣",
]


def damaged(text, chance):
    for _ in range(chance.randint(1, 4)):
        lines, place = text.splitlines(keepends=True) or [""], chance.randrange(len(text) + 1)
        numbers = list(re.finditer(r"\d[\d.]*", text))
        kind = chance.randrange(7)
        if kind == 0:
            text = text[:place]
        elif kind == 1:
            text = text[:place] + chance.choice(lines) + text[place:]
        elif kind == 2:
            text = "".join(chance.choices(lines, k=len(lines)))
        elif kind == 3:
            text = text + chance.choice(SEEDS)
        elif numbers:
            number = chance.choice(numbers)
            text = text[: number.start()] + chance.choice(ODD_NUMBERS) + text[number.end() :]
    return text


def check(folder, seed, count):
    chance = random.Random(seed)
    cases = Cases(folder, {f"{n}/file.log": damaged(SEEDS[n % len(SEEDS)], chance) for n in range(count)})
    assert len(cases.result.files) > count / 2
    assert not [why for why in cases.result.failed.values() if "fault in Tunehouse" in why]
    wrong = """
        SELECT run_id FROM runs
        WHERE NOT isfinite(tokens_per_second + tokens_per_second_per_gpu)
            OR least(tokens_per_second, tokens_per_second_per_gpu, step_seconds, num_gpus, n_steps) <= 0
        UNION ALL SELECT run_id FROM runs GROUP BY run_id HAVING count(*) > 1
        UNION ALL SELECT run_id FROM goodput WHERE other_seconds < -0.001 OR goodput_pct NOT BETWEEN 0 AND 100.001
        UNION ALL SELECT run_id FROM steps ANTI JOIN runs USING (run_id)
        UNION ALL SELECT run_id FROM events ANTI JOIN runs USING (run_id)
    """
    assert cases.warehouse.sql(wrong).rows() == []


@pytest.mark.slow
def test_damaged_files(tmp_path):
    check(tmp_path, seed=0, count=120)
