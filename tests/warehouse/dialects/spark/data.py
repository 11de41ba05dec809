"""The shipped examples, and synthetic files for what they lack."""

import json
import random
from datetime import date, datetime, timedelta
from itertools import product

from tests.ingest.readers.cluster.records import job, sacct
from tests.ingest.readers.training.writers import mlperf
from tests.queries.recordings import write_recording
from tests.support import EXAMPLES, ROOT, run, write_rows


def _history():
    """Two versions on two dates, three repeats each. In the second, one configuration slows and one fails."""
    noise = random.Random(0)
    grid = product([("2.4.0", 1), ("2.10.0", 8)], [1, 2, 4, 8, 16], [512, 2048], [16, 32], range(3))
    for (version, day), gpus, seq_len, batch, repeat in grid:
        change = {(2, 512, 16): 0.8, (4, 2048, 32): 0}.get((gpus, seq_len, batch), 1) if day == 8 else 1
        rate = 900 * gpus**0.9 * (seq_len * batch) ** 0.1 * change * noise.gauss(1, 0.01)
        yield run(
            model="llama3-8b",
            dtype="bf16",
            num_gpus=gpus,
            num_nodes=-(-gpus // 8),
            seq_len=seq_len,
            batch_size=batch,
            tokens_per_second=rate or "",
            is_valid=bool(rate),
            framework_version=version,
            measured_at=f"2026-03-0{day} 1{repeat}:00:00",
            optimizer="adamw",
            job_id=7 if gpus == 8 else "",
            gpu_power_avg_watts=500 + gpus,
        )


def _nights():
    """Forty nights of six configurations. All slow down for ten of them, and one drifts."""
    noise = random.Random(1)
    for night, batch in product(range(40), range(1, 7)):
        speed = (0.8 if 5 <= night < 15 else 1) * (1 - 0.01 * max(night - 18, 0) if batch == 1 else 1)
        day = date(2026, 1, 1) + timedelta(night)
        rate = 1000 * speed * noise.gauss(1, 0.01)
        yield run(model="nightly", batch_size=batch, measured_at=day, tokens_per_second=rate)


def _doubtful():
    """Nominal and impossible rates, a harmless setting, and columns that are empty where a run failed."""
    for batch in (2, 4, 8):
        timed = {"tokens_per_second": "", "samples_per_second": batch**0.5, "learning_rate": batch / 1e5}
        yield (
            run(model="llama2-7b", batch_size=batch, dtype="bf16", engine='a "b"', rounds=64 // batch) | timed
        )
    yield run(model="llama2-7b", batch_size=16, tokens_per_second="", is_valid=False)
    yield run(model="llama2-7b", seq_len=512, dtype="bf16", engine='a "b"', rounds=1, tokens_per_second=1e7)


def _recipes(*rows):
    header = "task,model,size,system,dtype,num_gpus,seq_len,tp_size,pp_size,cp_size,ep_size,vp_size,mbs,gbs"
    return "\n".join([header, *(f"pre_train,llama3,70b,h100,{row}" for row in rows)]) + "\n"


def _files():
    published = run(model="llama3-8b", dtype="fp8", num_gpus=8, seq_len=2048, tokens_per_second=25_000.5)
    pretraining = {
        "model": "llama3-70b",
        "method": "pretrain",
        "num_gpus": 64,
        "seq_len": 8192,
        "batch_size": "",
    }
    stamp = "2026-03-01 04:05:06.5 UTC"
    return {
        "history.csv": [*_history(), run(num_gpus="eight")],
        "nights.csv": list(_nights()),
        "doubtful.csv": list(_doubtful()),
        "published.csv": [each | {"is_published": True} for each in (published, published | pretraining)],
        "prices.csv": "gpu_model,usd_per_gpu_hour,valid_from\nH100-SXM,2.5,2026-01-01\nA100-SXM-80GB,1.25,\n",
        "2025-07/model_configs_h100.csv": _recipes(
            "bf16,64,8192,4,4,2,1,5,1,128", "fp8,64,8192,4,8,1,1,5,1,128"
        ),
        "2025-09/model_configs_h100.csv": _recipes(
            "bf16,64,8192,4,8,1,1,5,1,256", "fp8,32,8192,8,6,1,1,5,1,128"
        ),
        "sacct.txt": sacct(
            job(), job(JobID=8, State="FAILED", Start="2026-03-02T09:20:00", Elapsed="02:40:00")
        ),
        "xlml.jsonl": json.dumps(
            {"uuid": "a", "timestamp": stamp, "owner": "us", "job_name": "j", "job_status": 0}
        ),
        "smi.csv": "timestamp, index, name, power.draw [W], memory.used [MiB], utilization.gpu [%]\n"
        + "".join(
            f"2026/03/02 10:00:0{n}.000, 0, NVIDIA H200, 50{n}.5 W, 61440 MiB, 95 %\n" for n in range(3)
        ),
        **{f"mlperf/result_{n}.txt": mlperf("1xNVIDIA DGX H100", 25 + n) for n in range(10)},
    }


def fill(warehouse, folder):
    files = folder / "files"
    for name, content in _files().items():
        (files / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            write_rows(files / name, content)
        else:
            (files / name).write_text(content)
    for day, (name, pace) in enumerate([("baseline", 1.0), ("candidate", 0.8)], 1):
        seconds = [pace + (step == 7) + step % 3 / 100 for step in range(20)]
        facts = {
            "model": "llama3.2-1b",
            "gpu_model": "H100-SXM",
            "num_gpus": "1",
            "mbs": "1",
            "compile": str(day),
        }
        write_recording(files / name, datetime(2026, 3, day), seconds, **facts)
    warehouse.ingest(*(path for path in EXAMPLES.iterdir() if path.suffix != ".md"), files)
    (folder / "empty.csv").touch()
    warehouse.ingest(ROOT / "tests/fixtures/hf_tiny", folder / "empty.csv")
    (last,) = warehouse.sql(
        "SELECT max(run_id) FROM runs WHERE framework_version = '2.4.0' AND model = 'llama3-8b'"
    ).row()
    warehouse.exclude(last, reason="a bad node")
    warehouse.accept("nightly", reason="a new driver")
    return warehouse
