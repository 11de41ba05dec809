"""The Hub's real client, against a stand-in server on this machine."""

import hashlib
import json
import re
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import EXAMPLES, one
from warehouse.write.load.ingest import IngestError

pytestmark = pytest.mark.slow

constants = pytest.importorskip("huggingface_hub.constants")
ADDRESS = "hf://datasets/someone/bench"
FIRST, SECOND = "1" * 40, "2" * 40
TABLE = b"model,num_gpus,tokens_per_second\nm,8,100\n"
CONFIG = {"model_type": "gpt2", "n_embd": 8, "n_layer": 2, "n_head": 2, "vocab_size": 10}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        path = self.path.partition("?")[0]
        info = re.fullmatch(r"/api/(?:datasets|models)/someone/bench(?:/revision/(\w+))?", path)
        file = re.fullmatch(r"(?:/datasets)?/someone/bench/resolve/(\w+)/(.+)", path)
        if hub.status is None:
            self.close_connection = True
        elif hub.status != 200:
            self.answer(hub.status, b"", {})
        elif file and hub.file_status != 200:
            self.answer(hub.file_status, b"", {})
        elif file:
            data = hub.commits[file[1]][file[2]]
            self.answer(200, data, {"X-Repo-Commit": file[1], "ETag": f'"{hashlib.sha1(data).hexdigest()}"'})
        elif info and (commit := info[1] or max(hub.commits)) in hub.commits:
            siblings = [{"rfilename": name} for name in hub.commits[commit]]
            self.answer(
                200, json.dumps({"id": "someone/bench", "sha": commit, "siblings": siblings}).encode(), {}
            )
        else:
            self.answer(404, b"{}", {"X-Error-Code": "RevisionNotFound" if info else "RepoNotFound"})

    do_HEAD = do_GET

    def answer(self, status, data, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(data)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.status, server.commits = 200, {FIRST: {"README.md": b"# Bench", "data/a.csv": TABLE}}
    server.file_status = 200
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    # The client reads HF_ENDPOINT once, into both of these.
    endpoint = f"http://127.0.0.1:{server.server_port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    look_up = socket.getaddrinfo

    def only_the_stand_in(host, port, *more, **options):
        if (host, port) != server.server_address:
            pytest.fail(f"the client tried to reach {host}:{port}")
        return look_up(host, port, *more, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_the_stand_in)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    yield server
    server.shutdown()
    server.server_close()


def test_a_dataset_loads_with_its_revision(hub, warehouse, cli):
    hub.commits[FIRST]["data/a.csv"] = (EXAMPLES / "finetuning.csv").read_bytes()
    assert warehouse.ingest(ADDRESS + "/").added == {"runs": 100}
    assert one(warehouse, "SELECT path, revision FROM sources") == (f"{ADDRESS}/data/a.csv", FIRST)
    assert warehouse.ingest().unchanged == [f"{ADDRESS}/data/a.csv"]
    assert cli("remove", ADDRESS).exit_code == 0
    assert one(warehouse, "SELECT count(*) FROM runs") == 0


def test_a_later_ingest_follows_the_branch_and_a_revision_pins_it(hub, warehouse):
    warehouse.ingest(ADDRESS)
    hub.commits[SECOND] = {"data/a.csv": TABLE + b"m,16,190\n"}
    assert warehouse.ingest().added == {"runs": 1}
    warehouse.ingest(f"{ADDRESS}@{FIRST}/data/*.csv")
    rows = warehouse.sql("SELECT revision, rows_read FROM sources ORDER BY path, version").rows()
    assert rows == [(FIRST, 1), (SECOND, 2), (FIRST, 1)]


def test_of_a_model_only_the_config_is_fetched(hub, warehouse):
    hub.commits[FIRST]["config.json"] = json.dumps(CONFIG).encode()
    assert warehouse.ingest("hf://someone/bench").added == {"models": 1}
    assert one(warehouse, "SELECT num_layers FROM models WHERE name = 'someone/bench'") == 2


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("hf://datasets/someone/other", "no dataset someone/other"),
        (f"{ADDRESS}@nightly", 'no revision "nightly"'),
        (f"{ADDRESS}/missing.csv", "The repository has: README.md, data/a.csv"),
        ("hf://datasets", "Write hf://datasets/OWNER/NAME"),
    ],
)
def test_a_wrong_address_is_explained(hub, warehouse, address, cause):
    with pytest.raises(IngestError, match=cause):
        warehouse.ingest(address)


@pytest.mark.parametrize("refused", ["status", "file_status"])
def test_a_refusal_is_not_called_a_missing_network(hub, warehouse, refused):
    setattr(hub, refused, 403)
    with pytest.raises(IngestError, match=r"refused access \(HTTP status 403\).*token"):
        warehouse.ingest(ADDRESS)


def test_without_the_hub_the_message_says_what_to_do_and_the_rows_stay(hub, warehouse, monkeypatch):
    def refused(cause):
        with pytest.raises(IngestError, match=cause):
            warehouse.ingest()

    warehouse.ingest(ADDRESS)
    hub.status = 503
    refused("HTTP status 503")
    # It hangs up, and keeps its port: a closed one could pass to another program.
    hub.status = None
    refused("cannot be reached.*hf download")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    refused("HF_HUB_OFFLINE is set")
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    refused(r"pip install '\.\[hub\]'")
    assert one(warehouse, "SELECT count(*) FROM runs") == 1
