"""Receivers on 127.0.0.1: a webhook that keeps what it gets, and Debian's Alertmanager."""

import json
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.runtime.processes import fetch, wait_until
from tests.sources.test_servers import free_port, needs


class Hook:
    """It answers with `status`, once `answering` is set, and keeps the messages that it accepts."""

    def __init__(self):
        self.messages, self.requests, self.status = [], [], 200
        self.answering = threading.Event()
        self.answering.set()
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                hook.requests.append((self.path, self.headers["Authorization"]))
                hook.answering.wait()
                if (status := hook.status) == 200:
                    hook.messages.append(message)
                with suppress(OSError):
                    self.send_response(status)
                    self.send_header("Location", "/elsewhere")
                    self.end_headers()

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}/hooks/T0K3N"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    @property
    def records(self):
        """Each once, in the order of its first arrival."""
        records = [each for m in self.messages for each in m.get("incidents", [m])]
        plain = [{name: each[name] for name in each if name != "text"} for each in records]
        return [each for at, each in enumerate(plain) if each not in plain[:at]]

    def stop(self):
        self.answering.set()
        self.server.shutdown()
        self.server.server_close()


@contextmanager
def alertmanager(folder, port=None):
    """Its address, and a function that lists the alerts that are firing."""
    (folder / "am.yml").write_text("route: {receiver: none}\nreceivers: [{name: none}]")
    address = f"127.0.0.1:{port or free_port()}"
    command = [needs("prometheus-alertmanager"), f"--config.file={folder}/am.yml"]
    command += [f"--storage.path={folder}/am", f"--web.listen-address={address}"]

    def firing():
        with suppress(OSError):
            return json.loads(fetch(f"http://{address}/api/v2/alerts"))

    with subprocess.Popen([*command, "--cluster.listen-address="]) as server:
        try:
            wait_until(lambda: firing() is not None)
            yield f"http://{address}", firing
        finally:
            server.kill()
