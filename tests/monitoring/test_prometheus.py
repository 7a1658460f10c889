"""Every server here is started by the test, on loopback."""

import base64
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlencode

import pytest

import patchcost
from patchcost.errors import PatchcostError
from patchcost.monitoring.prometheus.nodes import Nodes
from patchcost.monitoring.prometheus.server import MOST_REPLY_BYTES, Server
from patchcost.monitoring.recording import Recording
from support import monitoring
from support.monitoring import DAY, HOUR, NEW, OLD, server
from support.tools import require

pytestmark = pytest.mark.posix
UPDATE = time.time() // DAY * DAY - 10 * DAY + 14 * HOUR + 130
WORK = "http_requests_total"


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """db1 and db2 were updated on different days, as the traffic rose. db3 was not."""
    require("prometheus")
    dates = {"db1": UPDATE, "db2": UPDATE + 2 * DAY, "db3": UPDATE + 99 * DAY}
    servers = {
        name: server(seed, cost=0.09, traffic=1.4, update=date, around=UPDATE, days=9, step=200)
        for seed, (name, date) in enumerate(dates.items())
    }
    folder = tmp_path_factory.mktemp("prometheus")
    # The limit is so low that the queries must be split.
    limit = "--query.max-samples=12000"
    with monitoring.prometheus(folder, limit, history=monitoring.open_metrics(servers)) as url:
        yield url


@contextmanager
def answering(status, body=b"", headers=()):
    """Yields the address of a server that always answers so, and the requests that it got."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.headers)
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{httpd.server_port}", requests
        finally:
            httpd.shutdown()


def test_each_host_s_update_is_found_from_its_kernel(cli, fleet):
    stages = cli.json("compare", "--prometheus", fleet, "--per", WORK)["stages"]
    assert [stage["host"] for stage in stages] == ["db1", "db2"]
    for stage, update in zip(stages, (UPDATE, UPDATE + 2 * DAY), strict=True):
        [row] = stage["rows"]
        assert row["verdict"] == "slower" and row["cost"] == pytest.approx(0.09, abs=0.02)
        assert stage["changes"] == [{"fact": "kernel", "before": OLD, "after": NEW}]
        assert monitoring.stamp(update, "%Y-%m-%d %H:%M") in stage["notes"][0]
        assert "db3 had no update" in stage["notes"][-1]


def test_names_choose_hosts_and_per_takes_a_query(fleet):
    query = f"rate({WORK}[10m])"
    [stage] = patchcost.compare_at("update", "db2", prometheus=fleet, per=query).stages
    assert "db2 needs" in stage.headline and stage.rows[0].cost == pytest.approx(0.09, abs=0.02)


@pytest.mark.parametrize(
    ("names", "per", "message"),
    [
        (["db9"], None, "no host 'db9'"),
        (["db3"], None, "shows no change of kernel"),
        ([], "rate(", "Prometheus refused the query.*parse error"),
        ([], "absent_total", "no values of absent_total"),
        ([], f"sum(rate({WORK}[10m]))", r"sum by \(instance\)"),
    ],
)
def test_a_wrong_question_gets_a_clear_error(fleet, names, per, message):
    with pytest.raises(PatchcostError, match=message):
        patchcost.compare_at("update", *names, prometheus=fleet, per=per)


def test_a_range_of_more_than_11000_steps_comes_in_pieces(fleet):
    times = range(int(UPDATE), int(UPDATE) + 25_000)
    pieces = Server(fleet).over("vector(1)", times, Recording(), 1)
    assert [time for _, series in pieces for time in series.times] == list(times)


def test_watch_finds_the_updated_hosts(cli, fleet):
    shifts = cli.json("watch", "--prometheus", fleet, "--per", WORK)["shifts"]
    assert [(s["host"], s["changes"][0]["after"]) for s in shifts] == [("db1", NEW), ("db2", NEW)]


def test_saved_answers_read_as_the_server_does(fleet, tmp_path):
    span = {"start": UPDATE - 5 * DAY, "end": UPDATE + 5 * DAY, "step": 600}
    queries = {
        "modes": 'sum by (instance, mode) (rate(node_cpu_seconds_total{instance=~"db1.*"}[10m]))',
        "requests": f'{WORK}{{instance=~"db1.*"}}',
        "kernels": 'node_uname_info{instance=~"db1.*"}',
    }
    for name, query in queries.items():
        url = f"{fleet}/api/v1/query_range?{urlencode({'query': query, **span})}"
        (tmp_path / f"{name}.json").write_bytes(monitoring.wait_for(url))
    [stage] = patchcost.compare_at("update", *tmp_path.glob("*.json"), per=WORK).stages
    assert stage.rows[0].cost == pytest.approx(0.09, abs=0.02) and stage.changes


def test_the_real_node_exporter_is_read(tmp_path):
    require("prometheus-node-exporter")
    with (
        monitoring.node_exporter() as target,
        monitoring.prometheus(tmp_path, targets=[target]) as url,
    ):
        query = urlencode({"query": "count_over_time(node_uname_info[1h]) > 7"})
        monitoring.wait_for(f"{url}/api/v1/query?{query}", b"nodename")
        nodes = Nodes(Server(url), "node_context_switches_total", time.time())
        nodes.fetch_usage()
    [host] = nodes.recording.measured_hosts()
    facts = patchcost.status().environment
    assert set(host.kernels.values()) == {facts["kernel"]} and len(host.restarts) == 1
    usage = host.usage("node_context_switches_total")
    assert len(usage.times) and usage.work.all() and host.cpu_counts


def test_neither_a_redirect_nor_a_proxy_is_followed(cli):
    with answering(200) as (other, strayed):
        proxies = dict.fromkeys(("http_proxy", "HTTP_PROXY"), f"http://{other}") | {"no_proxy": ""}
        with answering(302, headers=[("Location", f"http://{other}/")]) as (address, asked):
            assert "redirect" in cli.error("compare", "--prometheus", address, env=proxies)
    assert (len(asked), strayed) == (1, [])


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (401, b"", "valid login"),
        (404, b"", "precedes /api/v1"),
        (200, b"<html>", "no answer of Prometheus"),
        (503, b"Service Unavailable", "not ready"),
        (400, b'{"status":"error","error":"no s3/cret"}', "refused the query"),
    ],
)
def test_credentials_are_sent_and_never_shown(status, body, message):
    with (
        answering(status, body) as (address, asked),
        pytest.raises(PatchcostError, match=message) as caught,
    ):
        patchcost.compare_at("update", prometheus=f"http://me:s3%2Fcret@{address}/?token=s3cret")
    assert asked[0]["Authorization"] == f"Basic {base64.b64encode(b'me:s3/cret').decode()}"
    assert "cret" not in str(caught.value)


@pytest.mark.parametrize("url", ["ftp://127.0.0.1", "http://", "http://127.0.0.1:1/cret@127.0.0.1"])
def test_a_bad_address_is_refused_without_being_shown(url):
    with pytest.raises(PatchcostError, match="takes an address") as caught:
        Server(url)
    assert "cret" not in str(caught.value)


def test_a_reply_past_the_limit_is_refused_before_it_is_read():
    with (
        answering(200, headers=[("Content-Length", MOST_REPLY_BYTES + 1)]) as (address, _),
        pytest.raises(PatchcostError, match="larger than 64 MiB"),
    ):
        patchcost.compare_at("update", prometheus=address)


def test_a_warning_of_prometheus_becomes_a_doubt():
    body = b'{"status":"success","warnings":["partial"],"data":{"resultType":"matrix","result":[]}}'
    recording = Recording()
    with answering(200, body) as (address, _):
        assert not list(Server(address).over("up", range(1), recording, 1))
    assert [doubt.kind for doubt in recording.doubts] == ["unread_lines"]
