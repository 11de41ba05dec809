"""The training comes first: `tunehouse run` as a process, with real signals, pipes and terminals."""

import json
import os
import pty
import resource
import signal
import subprocess
import sys
import time
from datetime import datetime

import psutil
import pytest

from tests.support import tunehouse

pytestmark = pytest.mark.slow
RUN = ["run", "--no-ingest", "--name", "r", "--"]
# A worker in a session of its own, as torchrun starts it, and a daemon whose parent has gone.
FAMILY = """
import os, subprocess, sys, time
worker = subprocess.Popen(["sleep", "100"], start_new_session=True)
daemon = subprocess.getoutput("sleep 100 >/dev/null 2>&1 & echo $!")
print(os.getpid(), worker.pid, daemon)
time.sleep(float(sys.argv[1]))
"""


@pytest.fixture(autouse=True)
def in_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


def python(code, *arguments):
    return [sys.executable, "-S", "-c", code, *arguments]


def start(command, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([sys.executable, "-m", "warehouse", *RUN, *command], **options)


def record():
    with open("tunehouse-runs/r/run.json") as file:
        return json.load(file)


def console():
    with open("tunehouse-runs/r/console.log") as file:
        return [line.rstrip("\n").split(" ", 1) for line in file]


def alive(pids):
    return [
        each.pid
        for each in psutil.process_iter(["status"])
        if each.pid in pids and each.info["status"] != "zombie"
    ]


def test_it_is_as_if_the_command_ran_alone():
    code = "import sys; print(sys.argv[1:], input()); print('bad', file=sys.stderr); sys.exit(7)"
    done = tunehouse(*RUN, *python(code, "$HOME", "a b", "--help", "{x}"), input="typed\n")
    assert (done.returncode, done.stdout) == (7, "['$HOME', 'a b', '--help', '{x}'] typed\n")
    assert done.stderr.startswith("bad\n")
    assert (record()["ending"], record()["cause"], record()["exit_status"]) == ("crash", "exit status 7", 7)
    assert sorted(os.listdir("tunehouse-runs/r")) == ["console.log", "run.json"]


def test_output_comes_at_once_and_gets_its_time_from_a_python_that_would_buffer():
    with start(python("print('first'); input(); print('second')"), stdin=subprocess.PIPE) as process:
        assert process.stdout.readline() == "first\n"
        between = datetime.now().astimezone()
        time.sleep(0.05)
        process.communicate("\n")
    first, second = (datetime.fromisoformat(stamp) for stamp, _ in console())
    assert first < between < second


def test_a_terminal_stays_one():
    reading, terminal = pty.openpty()
    with start(python("import os; print(os.isatty(1), os.isatty(2))"), stdout=terminal) as process:
        process.communicate()
    assert os.read(reading, 100) == b"True False\r\n"
    os.close(reading)
    os.close(terminal)


def test_a_missing_program():
    done = tunehouse(*RUN, "A=1", "true")
    assert (done.returncode, os.listdir("tunehouse-runs")) == (127, [".gitignore"])
    assert "A=1 cannot be run" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL, None])
def test_nothing_is_left_running(number):
    with start(python(FAMILY, "100" if number else "0")) as process:
        pids = list(map(int, process.stdout.readline().split()))
        if number:
            time.sleep(0.3)
            process.send_signal(number)
        process.communicate(timeout=60)
    if number == signal.SIGKILL:
        for _ in range(200):
            time.sleep(0.1 * bool(alive(pids)))
    else:
        assert process.returncode == (128 + number if number else 0)
    assert (len(pids), alive(pids), record()["ending"]) == (3, [], "interrupt" if number else "finish")


def test_a_trainer_has_time_to_save_after_ctrl_c_and_gets_requests():
    code = """
import signal, time
signal.signal(signal.SIGUSR1, lambda *_: print("asked"))
try:
    print("ready"); time.sleep(100)
except KeyboardInterrupt:
    time.sleep(3.5); print("saved")
"""
    with start(python(code)) as process:
        for line, number in (("ready\n", signal.SIGUSR1), ("asked\n", signal.SIGINT)):
            assert process.stdout.readline() == line
            process.send_signal(number)
        assert (process.communicate()[0], process.returncode) == ("saved\n", 0)


def test_a_reader_that_goes_away_does_not_end_the_command():
    with start(python("for n in range(50000): print('line', n)")) as process:
        process.stdout.readline()
        process.stdout.close()
        process.stderr.read()
    assert (process.returncode, [text for _, text in console()]) == (0, [f"line {n}" for n in range(50_000)])


def test_a_reader_that_has_stopped_keeps_no_signal_from_the_command():
    with start(["yes", "a line of output that nobody reads"]) as process:
        process.stdout.readline()
        time.sleep(0.3)
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM


def test_a_slow_reader_gets_all():
    with start(["seq", "400000"]) as process:
        time.sleep(1.5)
        assert process.communicate()[0].split() == [str(n) for n in range(1, 400_001)]


def test_a_full_disk_does_not_end_the_command():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with start(python("for n in range(50000): print('line', n)"), preexec_fn=limit) as process:
        output, errors = process.communicate()
    assert (process.returncode, output.count("\n"), errors.count("cannot be written")) == (0, 50_000, 1)
    assert (record()["ending"], record()["problems"]) == (
        "finish",
        ["its console was not recorded to the end"],
    )


def test_a_folder_that_cannot_be_made_does_not_keep_the_command_from_running(tmp_path):
    (tmp_path / "tunehouse-runs").touch()
    done = tunehouse(*RUN, "echo", "trained")
    assert (done.returncode, done.stdout) == (0, "trained\n")
    assert "is not recorded" in done.stderr


def test_no_secret_and_no_environment_is_in_the_folder(tmp_path):
    secrets = {"WANDB_API_KEY": "f00d" * 10, "HF_TOKEN": "hf_" + "aB3" * 12}
    command = python("import os, sys; print(os.environ['WANDB_API_KEY'], os.environ['HF_TOKEN'], sys.argv)")
    environment = os.environ | secrets | {"PLAIN": "unrelated-value"}
    flags = ["--set", "db_password=swordfish1", *RUN[1:]]
    done = tunehouse("run", *flags, *command, "--api-key", "opensesame", "{db_password}", env=environment)
    written = b"".join(path.read_bytes() for path in (tmp_path / "tunehouse-runs/r").iterdir()).decode()
    hidden = [*secrets.values(), "opensesame", "swordfish1"]
    assert [each for each in (*hidden, "unrelated-value") if each in written] == []
    assert all(each in done.stdout for each in hidden)
