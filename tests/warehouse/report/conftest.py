import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import SWEEP_MAP, run, shared, write_rows
from warehouse import Warehouse
from warehouse.report import write_report
from warehouse.report.alerts import webhook

ODD_NAMES = [
    "<script>alert(1)</script>",
    '"><img src=x>',
    "=cmd()",
    "a|b",
    "{{ 7 * 7 }}",
    "constructor",
    "__proto__",
    "it's $home",
]


@pytest.fixture(scope="session")
def overview(examples, tmp_path_factory):
    """The built-in report of the examples."""
    return write_report(examples, out=tmp_path_factory.mktemp("overview"), send=False)


@pytest.fixture(scope="session")
def shared_inputs(tmp_path_factory):
    """A warehouse of other people's sweeps, logs, jobs and recipes. Only read it."""
    warehouse = Warehouse(tmp_path_factory.mktemp("shared_inputs"))
    warehouse.ingest(shared("public/finetuning/sweep_929_runs.csv"), map=SWEEP_MAP)
    names = ["samples", "public/logs/maxtext", "public/logs/torchtitan", "public/recipes/2025-09"]
    warehouse.ingest(*map(shared, names), *shared("public/slurm/sacct").glob("llm_2048gpu*"))
    return warehouse


@pytest.fixture(scope="session")
def shared_report(shared_inputs, tmp_path_factory):
    return write_report(shared_inputs, out=tmp_path_factory.mktemp("shared_report"), send=False)


@pytest.fixture(scope="session")
def odd_names(tmp_path_factory):
    """A report whose models and GPUs have names that mean something to a browser or a spreadsheet."""
    folder = tmp_path_factory.mktemp("odd_names")
    rows = [run(model=name, gpu_model=name, num_gpus=count) for name in ODD_NAMES for count in (1, 2)]
    warehouse = Warehouse(folder / "ware house")
    warehouse.ingest(write_rows(folder / "runs.csv", rows))
    sections = (f'[[section]]\nuse = "{name}"\n' for name in ("throughput", "scaling", "fit_map", "runs"))
    (folder / "spec.toml").write_text("".join(sections))
    return write_report(warehouse, folder / "spec.toml", folder / "out", send=False)


@pytest.fixture(autouse=True)
def no_real_webhook(monkeypatch):
    """A developer's own address must never get a test's message."""
    monkeypatch.delenv("TUNEHOUSE_WEBHOOK_URL", raising=False)


@pytest.fixture
def report(cli, tmp_path):
    """Run `report` with a spec of this text. The result has the report's folder as `out`."""

    def report(spec, *options):
        path = tmp_path / "spec.toml"
        path.write_text(spec)
        result = cli("report", path, "--out", tmp_path / "out", *options)
        result.out = tmp_path / "out"
        return result

    return report


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.attempts += 1
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        if status == "silence":
            self.server.is_over.wait()
            return
        if status == 200:
            self.server.posts.append(body)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """The webhook, on this machine. It answers with its `statuses` and then with 200, and keeps the `posts`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Receiver) as server:
        server.posts, server.statuses, server.attempts, server.is_over = [], [], 0, threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("TUNEHOUSE_WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}/SECRET")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(webhook, "_FIRST_WAIT_SECONDS", 0)
        yield server
        server.is_over.set()
        server.shutdown()
