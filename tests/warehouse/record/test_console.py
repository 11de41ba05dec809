import random

import pytest

from warehouse.record.console import Console
from warehouse.record.secrets import Secrets
from warehouse.record.steadiness import is_steady

KEY = "hf_" + "aB3" * 12


def recorded(*pieces, secrets=None):
    """Each piece comes a second after the one before. Gives each line with its second."""
    written = bytearray()
    console = Console(written.extend, (secrets or Secrets([], {})).redact)
    for second, piece in enumerate(pieces):
        console.take(*(piece if isinstance(piece, tuple) else (1, piece)), second)
    console.close()
    return [(int(line[17:19]), line[28:]) for line in written.decode().splitlines()]


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        ([b"a\nb", b"c\nd\n"], [(0, "a"), (1, "bc"), (1, "d")]),
        ([b"step 1", b"\n", b"no end"], [(0, "step 1"), (2, "no end")]),
        ([b"a\r\nb\r", b"\n"], [(0, "a"), (0, "b")]),
        ([b"\r1/9", b"\r2/9", b"\r   \rsaved\n\r2/9"], [(0, "1/9"), (1, "2/9"), (2, "saved"), (2, "2/9")]),
        ([b"\xe2\x96", b"\x88 \xff\x00\n"], [(1, "█ \ufffd")]),
        ([(1, b"half"), (2, b"error\n"), (1, b" done\n")], [(1, "error"), (2, "half done")]),
        ([(2, b"\r1/9"), (1, b"loss\n"), (2, b"\r2/9")], [(0, "1/9"), (1, "loss"), (2, "2/9")]),
        ([b"key " + KEY[:9].encode(), KEY[9:].encode() + b"\n"], [(1, "key [withheld]")]),
    ],
)
def test_each_line_has_the_time_of_its_last_character(pieces, expected):
    assert recorded(*pieces) == expected


def test_an_endless_line_is_cut():
    (_, long), short = recorded(*[b"word " * 10_000] * 5, b"\nstep 1\n")
    assert (len(long) < 70_000, long[-8:], short) == (True, "word ...", (5, "step 1"))


def test_the_secrets_that_a_run_was_given_are_withheld_without_their_names(monkeypatch, tmp_path):
    monkeypatch.setenv("WANDB_API_KEY", "0123456789" * 4)
    monkeypatch.setenv("PWD", str(tmp_path))
    command = ["train", "--password", "open-sesame", "--hub_token=abcdefgh1", "--tokenizer", "long-name"]
    secrets = Secrets(command, {})
    line = f"{'0123456789' * 4} open-sesame abcdefgh1 long-name {tmp_path} tokens: 4096\n"
    assert recorded(line.encode(), secrets=secrets) == [
        (0, f"{'[withheld] ' * 3}long-name {tmp_path} tokens: 4096")
    ]
    assert secrets.arguments(command)[2:] == [
        "[withheld]",
        "--hub_token=[withheld]",
        "--tokenizer",
        "long-name",
    ]


@pytest.mark.parametrize(
    ("noise", "memory", "warm_up"), [(0.01, 0, 0), (0.05, 0, 0), (0.02, 0.5, 0), (0.01, 0, 3)]
)
def test_a_run_is_steady_when_its_mean_is_within_a_hundredth(noise, memory, warm_up):
    """Steps of 1 s, whose noise lingers by `memory`, after one that is slower by `warm_up`."""
    chance, errors = random.Random(1), []
    for _ in range(60):
        seconds, lingering = [1.0 + warm_up], 0.0
        while not is_steady(seconds, [1] * len(seconds), len(seconds)):
            for _ in range(1 + len(seconds) // 10):
                lingering = memory * lingering + chance.gauss(0, noise * (1 - memory**2) ** 0.5)
                seconds.append(1 + lingering)
        errors.append(abs(sum(seconds) / len(seconds) - 1))
    assert sum(error <= 0.01 for error in errors) >= 54
