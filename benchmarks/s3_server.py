"""An S3 server on loopback, for the tests and the benchmark. It counts requests, and can make them fail."""

import logging
import threading
from collections.abc import Callable, Iterable
from typing import Any

from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response


class Server:
    def __init__(self) -> None:
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._moto = create_backend_app("s3")
        # moto checks a condition and writes in two steps.
        self._one_at_a_time = threading.Lock()
        # The method, path and uploaded bytes of each request.
        self.requests: list[tuple[str, str, int]] = []
        # It gets each request and the server's own way to answer it.
        self.meddle: Callable[[Request, Callable[[], Response]], Response] = lambda request, answer: answer()
        self._http = make_server("127.0.0.1", 0, self._serve, threaded=True)
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._http.port}"
        # With an address and keys, no client looks for a metadata service.
        self.environment = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "dummy-id",
            "AWS_SECRET_ACCESS_KEY": "dummy-secret",
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_PROXY": "127.0.0.1",
        }

    def _serve(self, environ: Any, start: Any) -> Iterable[bytes]:
        request = Request(environ)

        def answer() -> Response:
            with self._one_at_a_time:
                return Response.from_app(self._moto, environ, buffered=True)

        self.requests.append((request.method, request.path, request.content_length or 0))
        return self.meddle(request, answer)(environ, start)

    def stop(self) -> None:
        self._http.shutdown()
