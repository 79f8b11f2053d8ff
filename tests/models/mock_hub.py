"""A stand-in on the loopback for Hugging Face, a file server and a proxy, that fails on demand."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.asked.append(self.path)
        self.send_error(403)

    def do_HEAD(self):
        self._answer(with_body=False)

    def do_GET(self):
        self._answer(with_body=True)

    def _answer(self, with_body):
        server = self.server
        server.asked.append(self.path)
        fault = server.faults.pop(0) if server.faults else server.lasting_fault
        body = server.files.get(self.path)
        if isinstance(fault, int) or body is None:
            return self.send_error(fault if isinstance(fault, int) else 404)
        if fault == "hang up":
            return None
        self.send_response(200)
        self.send_header("Content-Type", "text/html" if fault == "sign-in page" else "binary")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()
        if with_body:
            self.wfile.write(body[: len(body) // 2] if fault == "cut short" else body)
        return None

    def log_message(self, *_):
        pass


@contextmanager
def mock_hub():
    """It serves `files` by path. Each request takes the next of `faults`, or `lasting_fault`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.files, server.faults, server.lasting_fault, server.asked = {}, [], None, []
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
