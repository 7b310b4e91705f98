"""Access logs as Debian's nginx and apache2 write them, and as load balancers document them."""

import http.client
import shutil
import socket
import subprocess
import time
from base64 import b64encode
from zoneinfo import ZoneInfo

import pytest

from streamlof.events.times import parse_time

ZONE = ZoneInfo("Asia/Tokyo")
HEADERS = {
    "Authorization": "Basic " + b64encode(b"Ann Lee:secret").decode(),
    "X-Forwarded-For": "203.0.113.9, 198.51.100.7",
    "User-Agent": 'Mozilla/5.0 (a "b"; c)',
}
NGINX = [
    '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
    '"$http_referer" "$http_user_agent"',
    "$http_x_forwarded_for $remote_user [$time_local] $request $status $upstream_addr "
    "$upstream_status $upstream_response_time $request_time",
    "$time_iso8601|${status}|$request|$upstream_response_time|$http_user_agent|$msec|$pipe",
    'at=$msec status=$status "$request" ut=$upstream_response_time ua=$upstream_addr',
]
APACHE = [
    r"%h %l %u %{%F %T}t \"%r\" %>s %b %k %X %400,501{User-agent}i %!200{Referer}i %D",
    r"%{X-Forwarded-For}i %a [%{%d/%b/%Y %T}t.%{msec_frac}t %{%z}t] %m %U%q %H %<s %{ms}T 100%%",
    r"%{end:usec}t %v:%{local}p %{pid}P %L %R \"%r\" %s %{User-Agent}i %B",
    r"%{%a %b %e %T %Z %Y}t %A %f \"%r\" %>s %I %O %{c}a %{Server}o",
]


def needs(program):
    path = shutil.which(program, path="/usr/sbin:/usr/bin")
    return path or pytest.skip(f"{program} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def serve(command, port, logs):
    """Start a server, make three requests, and wait until it has logged them."""
    deadline, done = time.monotonic() + 30, 0
    with subprocess.Popen(command, env={"TZ": "Asia/Tokyo"}) as server:
        try:
            while done < 3 or any(log.read_text().count("\n") < 3 for log in logs):
                assert time.monotonic() < deadline and server.poll() is None
                time.sleep(0.02)
                done += done < 3 and request(port)
        finally:
            server.terminate()


def request(port):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=10)
    try:
        connection.request("GET", "/a?b=1", headers=HEADERS)
        return bool(connection.getresponse().status)
    except ConnectionRefusedError:
        return False
    finally:
        connection.close()


def check(load, log, format, status):
    events, bad = load(log.read_bytes(), format=format, timezone="Asia/Tokyo")
    assert (len(events), bad) == (3, []), format
    for event in events:
        assert (event["status"], event["method"], event["path"][:2]) == (status, "GET", "/a")
        assert abs(parse_time(event["time"], ZONE) - time.time()) < 60
    return events[0]


def test_nginx(load, tmp_path):
    port, logs = free_port(), [tmp_path / f"{n}.log" for n in range(len(NGINX))]
    formats = "".join(f"log_format f{n} '{format}';" for n, format in enumerate(NGINX))
    temporary = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (tmp_path / "conf").write_text(f"""
        daemon off; master_process off; pid pid; events {{}}
        http {{ {formats} access_log off; {"".join(f"{name}_temp_path tmp;" for name in temporary)}
            upstream both {{ server 127.0.0.1:{port}; server 127.0.0.1:{port}; }}
            server {{ listen 127.0.0.1:{port}; location /inner {{ return 404; }}
                location / {{ proxy_pass http://both/inner; proxy_next_upstream http_404;
                    {"".join(f"access_log {log} f{n};" for n, log in enumerate(logs))} }} }} }}""")
    serve([needs("nginx"), "-p", tmp_path, "-e", "errors", "-c", "conf"], port, logs)
    assert ", " in logs[3].read_text()
    combined, listed, *_ = (check(load, *each, "404") for each in zip(logs, NGINX, strict=True))
    assert (
        combined["user"] == listed["user"] == check(load, logs[0], None, "404")["user"] == "Ann Lee"
    )
    assert listed["x_forwarded_for"] == HEADERS["X-Forwarded-For"]
    assert listed["upstream_addr"] == f"127.0.0.1:{port}" and listed["upstream_response_time"] < 10


def test_apache(load, tmp_path):
    port, logs = free_port(), [tmp_path / f"{n}.log" for n in range(len(APACHE))]
    lines = [
        f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so"
        for name in ("mpm_prefork", "authz_core")
    ]
    lines += [f'CustomLog {log} "{format}"' for log, format in zip(logs, APACHE, strict=True)]
    lines += [f"Listen 127.0.0.1:{port}", "ServerName test", "User #65534", "Group #65534"]
    lines += ["PidFile pid", "ErrorLog errors", "DocumentRoot /usr/share"]
    (tmp_path / "conf").write_text("\n".join(lines))
    serve([needs("apache2"), "-X", "-d", tmp_path, "-f", "conf"], port, logs)
    first, second, third, _ = (check(load, *each, "404") for each in zip(logs, APACHE, strict=True))
    assert (first["keepalive"], first["user_agent"], second["query"]) == (0, None, "?b=1")
    assert third["user_agent"] == r"Mozilla/5.0 (a \"b\"; c)"


CLASSIC = (
    "2024-01-31T13:00:00.000000Z my-lb 2001:db8::7:2817 10.0.0.1:80 0.001 {} 0.002 200 200 34 366 "
    '"GET http://example.org:80/a HTTP/1.1" "curl/7.46.0" - -'
)


@pytest.mark.parametrize("line", [CLASSIC, f'https {CLASSIC} arn:aws:x "Root=1-5" "-" "-" 0'])
def test_amazons_load_balancers(load, line):
    (slow, failed), bad = load(f"{line.format(0.25)}\n{line.format(-1)}\n")
    assert (slow["upstream_response_time"], failed["upstream_response_time"]) == (0.25, None)
    assert (slow["client"], slow["status"], slow["bytes"], bad) == ("2001:db8::7", "200", 366, [])


def test_iis_may_declare_other_fields_after_a_restart(load):
    header = "#Software: IIS\n#Fields: date time c-ip {}\n2024-01-31 13:00:00 10.0.0.1 {}\n"
    events, _ = load(header.format("sc-status", 200) + header.format("time-taken", 54))
    assert events == [
        {"time": "2024-01-31T13:00:00Z", "c-ip": "10.0.0.1"} | field
        for field in ({"sc-status": "200"}, {"time-taken": 54})
    ]
