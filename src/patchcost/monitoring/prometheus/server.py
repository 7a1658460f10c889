"""Prometheus's HTTP API. Only the given address is contacted: no proxy, and no redirect."""

import base64
import http.client
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from urllib.parse import quote, unquote, urlencode, urlsplit

from patchcost.errors import PatchcostError
from patchcost.model import secrets
from patchcost.monitoring.readers import range_json
from patchcost.monitoring.readers.range_json import Reply
from patchcost.monitoring.recording import Recording, Series

MOST_REPLY_BYTES = 64 * 2**20
# Prometheus refuses a range of more than 11,000 steps.
_MOST_STEPS = 11_000
# So many values make a reply of about 30 MB.
_VALUES_PER_REPLY = 1_000_000
# A query that loads too many samples, or takes too long, is asked again in halves down to this.
_FEWEST_STEPS = 100
_TOO_HEAVY = ("execution", "timeout")
_CONNECT_SECONDS = 10
# Prometheus gives a query up after two minutes, unless it was set otherwise.
_REPLY_SECONDS = 130


class Server:
    def __init__(self, url: str) -> None:
        try:
            self._url = parts = urlsplit(url.strip() if "://" in url else f"http://{url.strip()}")
            self._port = parts.port
            # A slash in a password would make the user's name the host.
            is_whole = "@" not in parts.path + parts.query + parts.fragment
            is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and is_whole
        except ValueError:
            is_valid = False
        if not is_valid:
            raise PatchcostError(
                "--prometheus takes an address such as http://localhost:9090 or "
                "https://user:password@host. In a password, write / as %2F, # as %23 and ? as %3F."
            )
        self._path = parts.path.rstrip("/").removesuffix("/api/v1")
        # The name is shown and stored, so it leaves out the credentials and the parameters.
        address = parts.netloc.rpartition("@")[2]
        self.name = secrets.masked(f"{parts.scheme}://{address}{self._path}")
        self._login = ""
        if parts.username is not None:
            pair = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._login = base64.b64encode(pair.encode(errors="replace")).decode()

    def instant(
        self, query: str, moment: float, recording: Recording
    ) -> Iterator[tuple[dict[str, str], Series]]:
        """The samples, as they were scraped, of a selector that ends in a duration."""
        reply = self._ask("query", {"query": query, "time": moment})
        return range_json.each_series(reply, self.name, recording)

    def over(
        self, query: str, times: range, recording: Recording, series_count: int
    ) -> Iterator[tuple[dict[str, str], Series]]:
        """The query's series at these times. A long range gives each series in several pieces."""
        size = max(_FEWEST_STEPS, min(_MOST_STEPS, _VALUES_PER_REPLY // series_count))
        while part := times[:size]:
            asked = {"query": query, "start": part[0], "end": part[-1], "step": times.step}
            reply = self._ask("query_range", asked)
            if reply.error_type in _TOO_HEAVY and len(part) > _FEWEST_STEPS:
                size = len(part) // 2
                continue
            yield from range_json.each_series(reply, self.name, recording)
            times = times[size:]

    def _ask(self, endpoint: str, parameters: Mapping[str, object]) -> Reply:
        query = "&".join(filter(None, (self._url.query, urlencode(parameters, errors="replace"))))
        try:
            status, content = self._get(f"{quote(self._path, '/%')}/api/v1/{endpoint}?{query}")
        except (http.client.HTTPException, ValueError) as error:
            # The text of these errors can hold the whole address.
            raise PatchcostError(
                f"{self.name} gave no whole answer in HTTP ({type(error).__name__}). Check the "
                "address, and whether it begins with http or https."
            ) from None
        except OSError as error:
            raise PatchcostError(
                f"Cannot ask {self.name}: {error.strerror or error}. Check the address."
            ) from None
        # Prometheus explains its own refusals in JSON, under the last three of these.
        if status in (200, 400, 422, 503) and content.lstrip().startswith(b"{"):
            reply = range_json.decode(content, self.name)
            reply.error = self._without_login(reply.error)
            reply.warnings = [self._without_login(warning) for warning in reply.warnings]
            return reply
        if status in (401, 403):
            remedy = "Give a valid login, as in https://user:password@host."
        elif 300 <= status < 400:
            remedy = "That is a redirect, which is not followed. Give the final address."
        elif status == 429 or status >= 500:
            remedy = "It is busy or not ready. Try again later."
        else:
            remedy = "That is no answer of Prometheus. Give the address that precedes /api/v1."
        raise PatchcostError(f"{self.name} answered with the status {status}. {remedy}")

    def _get(self, target: str) -> tuple[int, bytes]:
        is_secure = self._url.scheme == "https"
        kind = http.client.HTTPSConnection if is_secure else http.client.HTTPConnection
        port = self._port or kind.default_port
        with closing(kind(self._url.hostname or "", port, timeout=_CONNECT_SECONDS)) as connection:
            login = {"Authorization": f"Basic {self._login}"} if self._login else {}
            connection.request("GET", target, headers={"Accept": "application/json", **login})
            connection.sock.settimeout(_REPLY_SECONDS)
            deadline = time.monotonic() + _REPLY_SECONDS
            with connection.getresponse() as response:
                pieces: list[bytes] = []
                size = 0
                while size + (response.length or 0) <= MOST_REPLY_BYTES:
                    if not (piece := response.read1(2**20)):
                        return response.status, b"".join(pieces)
                    if time.monotonic() > deadline:
                        raise TimeoutError(f"its answer took more than {_REPLY_SECONDS} s")
                    pieces.append(piece)
                    size += len(piece)
        raise PatchcostError(
            f"An answer of {self.name} is larger than {MOST_REPLY_BYTES // 2**20} MiB. "
            "Make the query of --per give one series for each host, with sum by (instance)."
        )

    def _without_login(self, text: str) -> str:
        for secret in filter(None, (self._login, unquote(self._url.password or ""))):
            text = text.replace(secret, secrets.MASK)
        return secrets.masked(text)
