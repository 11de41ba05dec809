"""The walk-through, as it is written: from a script to a decision, and a gate."""

import re
import shlex
import shutil
import subprocess

import pytest

from tests.support import FIXTURES, ROOT

LINES = "".join(
    re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs/walkthrough.md").read_text(), re.M | re.S)
).splitlines()


def rate(batch, length=2048, factor=1.0, fixed=0.05):
    """By the script's own formula."""
    return batch * length / ((fixed + 0.08 * batch * length / 2048) * factor)


@pytest.mark.slow
def test_from_a_script_to_a_decision(cli, warehouse, tmp_path, monkeypatch):
    shutil.copy(FIXTURES / "scripts/train.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    for name in ("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME", "EMAIL"):
        monkeypatch.setenv(name, "test")
    variables, results, options = {}, [], []
    for line in LINES:
        if assignment := re.fullmatch(r'(\w+)="(.*)"', line):
            variables[assignment[1]] = assignment[2]
        elif line.startswith("tunehouse "):
            arguments = shlex.split(re.sub(r"\$(\w+)", lambda found: variables[found[1]], line))[1:]
            results.append(cli(*arguments))
            if "recommend" in arguments:
                job = dict(each.split("=") for each in arguments if "=" in each)
                options.append(warehouse.query("recommend", **job).row(0, named=True))
        else:
            subprocess.run(line, shell=True, check=True)
    assert [result.exit_code for result in results] == [0, 0, 0, 0, 0, 0, 0, 3]
    sweep, *_, gate = results

    assert "Fastest: micro_batch_size=2 gradient_checkpointing=false" in sweep.stdout
    assert "micro_batch_size=8 gradient_checkpointing=false: skipped" in sweep.stderr

    ratios = dict(warehouse.query("diff", a="train-1-false", b="train-2-true").select("name", "ratio").rows())
    expected = {"gradient_checkpointing": 1 / 1.3, "micro_batch_size": rate(2) / rate(1), "unexplained": 1}
    assert {name: ratios[name] for name in expected} == pytest.approx(expected, rel=0.1)

    predicted, measured = options
    assert predicted["low_hours"] < predicted["hours"] < predicted["high_hours"]
    assert (measured["fit_verdict"], measured["basis"][:8], measured["high_hours"]) == (
        "fits",
        "measured",
        None,
    )
    assert measured["hours"] == pytest.approx(2e9 / rate(1, 4096) / 3600, rel=0.05)

    change = float(re.search(r"-\d+\.\d", gate.stdout)[0])
    assert change == pytest.approx(100 * rate(2, fixed=0.1) / rate(2) - 100, abs=4)
