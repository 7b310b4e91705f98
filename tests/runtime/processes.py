"""Running `streamlof monitor` as a process."""

import sys
import time
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from streamlof import storage

COMMAND = [sys.executable, "-c", "from streamlof.command import main; main()", "monitor"]
PATIENCE_SECONDS = 120


def finish(process, data=None):
    output, errors = process.communicate(data, timeout=PATIENCE_SECONDS)
    return process.returncode, output, errors.decode()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def wait_for_alert(path, row):
    wait_until(lambda: path.exists() and b'"row":%d,' % row in path.read_bytes())


def saved_events(path):
    monitor = storage.load(path)["monitor"] if path.exists() else None
    return monitor.counts.events if monitor else 0


def append(path, lines):
    with path.open("ab") as file:
        file.writelines(lines)


def send(process, lines):
    process.stdin.writelines(lines)
    process.stdin.flush()


def fetch(address):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
        return page.read().decode()


def metrics_address(process):
    return next(line for line in process.stderr if b"Metrics" in line).split()[-1].decode()


def scrape(address):
    families = text_string_to_metric_families(fetch(address))
    return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
