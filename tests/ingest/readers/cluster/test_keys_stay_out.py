"""A key in a log reaches no table, no reject and no message."""

import polars as pl
import pytest

from tests.ingest.readers.cluster.records import (
    block,
    fixed_width,
    job,
    launch,
    sacct,
    sacct_json,
    scontrol,
    write,
)

# Made up. The first has no known shape, so only never reading it keeps it out.
PLAIN = "opensesame42"
SHAPED = "hf_" + "opensesame" * 4
COMMAND = f"sbatch --export=KEY={PLAIN} train.sh"


@pytest.mark.slow
def test_no_key_is_stored_or_shown(cli, warehouse, tmp_path):
    folder = write(
        tmp_path / "files",
        scontrol=scontrol(id=1, command=f"{COMMAND}\n   Comment={PLAIN}", name=f"train {SHAPED}"),
        one_line=" ".join(scontrol(id=2, command=f"x AllocTRES=gres/gpu:{PLAIN}=1", tres="").split()),
        bad_scontrol=scontrol(id=3, runtime=PLAIN, command=COMMAND) + f"JobId=4 JobName=x Comment={PLAIN}\n",
        sacct=sacct(
            job(JobID=5, Comment=PLAIN, SubmitLine=COMMAND),
            job(JobID=6, Comment=f"a|{PLAIN}", SubmitLine=f"echo\n{PLAIN}|x"),
            job(JobID=7, State=PLAIN, Comment=PLAIN, SubmitLine=COMMAND),
            job(JobID=PLAIN, Comment=PLAIN, SubmitLine=COMMAND),
            job(JobID=8, JobName=f"x token={PLAIN}", Comment="", SubmitLine=""),
        )
        + f"9|{PLAIN}|FAILED\n",
        shifted=sacct({"JobID": "10", "Comment": f"{PLAIN}|{PLAIN}", "JobName": "x", "State": "FAILED"}),
        fixed=fixed_width(job(JobID=11, Comment=PLAIN)) + f"12 FAILED {COMMAND} {PLAIN * 9}\n",
        json=sacct_json(job_id=13, submit_line=COMMAND, script=PLAIN, comment={"job": PLAIN}),
        launch=f"HF_TOKEN={SHAPED}\nWANDB_API_KEY = {PLAIN}\n+ {COMMAND}\n"
        + launch(RUN_NAME=f"x-{SHAPED}", MODEL=f"https://me:{PLAIN}@example.org/m", OUTPUT_DIR=PLAIN),
        bad_launch=block(SLURM_JOB_ID=PLAIN, NNODES=PLAIN),
    )
    result = cli("ingest", folder)
    assert result.exit_code == 3
    assert "opensesame" not in result.output
    assert warehouse.sql("FROM jobs").height == 8
    assert warehouse.sql("FROM rejects").height == 7
    files = [path for path in warehouse.path.rglob("*") if path.is_file()]
    stored = [
        pl.read_parquet(path).write_json() if path.suffix == ".parquet" else str(path.read_bytes())
        for path in files
    ]
    assert any("train [withheld]" in text for text in stored)
    assert [text for text in stored if "opensesame" in text] == []
