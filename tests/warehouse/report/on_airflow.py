"""The printed DAG on a real Airflow 3. Run it with: make test-airflow"""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

from tests.support import run, write_rows


def test_three_nights(cli, server, tmp_path):
    home, results, out = tmp_path / "airflow", tmp_path / "our {{ results }}", tmp_path / "our report"
    (home / "dags").mkdir(parents=True)
    results.mkdir()
    (home / "dags" / "tunehouse.py").write_text(
        cli("schedule", "airflow", "--source", results, "--out", out).stdout
    )
    environment = os.environ | {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "false",
        "AIRFLOW__METRICS__OTEL_ON": "false",
        "AIRFLOW__METRICS__STATSD_ON": "false",
        "AIRFLOW__TRACES__OTEL_ON": "false",
        "SCARF_ANALYTICS": "false",
    }

    def airflow(*arguments):
        command = [os.environ["AIRFLOW"], *arguments]
        return subprocess.run(command, env=environment, cwd=home, timeout=900, check=False).returncode

    def night(day):
        """The exit status, and the tasks that failed."""
        status = airflow("dags", "test", "tunehouse", day)
        with closing(sqlite3.connect(home / "airflow.db")) as database:
            newest = "SELECT run_id FROM dag_run ORDER BY id DESC LIMIT 1"
            failed = f"SELECT task_id FROM task_instance WHERE state = 'failed' AND run_id = ({newest})"
            return status, {task for (task,) in database.execute(failed)}

    assert airflow("db", "migrate") == 0

    write_rows(results / "a.csv", [run()])
    assert night("2026-01-01") == (0, set())
    assert "1 run of 1 model in this first report" in (out / "report.md").read_text()

    write_rows(results / "b.csv", [run(seq_len=512), run(num_gpus="eight")])
    assert night("2026-01-02") == (1, {"alert"})
    assert "1 run of 1 model since the last report" in (out / "report.md").read_text()
    assert len(server.posts) == 1

    shutil.rmtree(results)
    assert night("2026-01-03") == (1, {"ingest", "ingest_failed", "alert"})
    assert "and none since" in (out / "report.md").read_text()
    # The folder that is gone is news, and the rejected row is not.
    (_, second) = map(str, server.posts)
    assert ("no such file or folder" in second, "eight" in second) == (True, False)
