"""The JSON in which Prometheus answers a range query."""

from collections.abc import Iterator
from itertools import chain

import msgspec
import numpy as np

from patchcost.errors import PatchcostError
from patchcost.importers.text.decoding import plain
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.monitoring.readers import labelled
from patchcost.monitoring.recording import Recording, Series

_POINTS = msgspec.json.Decoder(list[tuple[float, float]], strict=False)
_EMPTY = msgspec.Raw(b"[]")


class _Result(msgspec.Struct):
    metric: dict[str, str]
    # Each series is decoded on its own, so that a large reply takes little memory.
    values: msgspec.Raw = _EMPTY


class _Data(msgspec.Struct, rename="camel"):
    result_type: str
    result: msgspec.Raw


class Reply(msgspec.Struct, rename="camel"):
    status: str
    data: _Data | None = None
    error_type: str = ""
    error: str = ""
    warnings: list[str] = []


def read(text: str, source: str, recording: Recording) -> None:
    for labels, series in each_series(decode(text, source), source, recording):
        labelled.add(recording, source, labels, series)


def decode(content: str | bytes, source: str) -> Reply:
    try:
        return msgspec.json.decode(content, type=Reply)
    except (ValueError, RecursionError) as error:
        raise _damaged(source, error) from None


def each_series(
    reply: Reply, source: str, recording: Recording
) -> Iterator[tuple[dict[str, str], Series]]:
    """Prometheus's warnings, which mean that data may be missing, become doubts."""
    if reply.status != "success" or not reply.data:
        reason = quoted(reply.error) or f"its status is {reply.status[:20]!r}"
        raise PatchcostError(f"{source}: Prometheus refused the query: {reason}.")
    if reply.data.result_type != "matrix":
        raise PatchcostError(
            f"{source}: It has values of one moment only. Ask /api/v1/query_range, not /query."
        )
    for warning in reply.warnings[:3]:
        text = f"Prometheus warned that its answer may be incomplete: {quoted(warning)}."
        recording.doubts.append(Doubt(DoubtKind.UNREAD_LINES, text))
    try:
        for result in msgspec.json.decode(reply.data.result, type=list[_Result]):
            # Go writes infinity with a sign that JSON's numbers do not have.
            points = _POINTS.decode(bytes(result.values).replace(b'"+Inf"', b'"NaN"'))
            flat = np.fromiter(chain.from_iterable(points), float, 2 * len(points))
            labels = {key: quoted(value) for key, value in result.metric.items()}
            if points:
                yield labels, Series(flat[::2], flat[1::2])
    except (ValueError, RecursionError) as error:
        raise _damaged(source, error) from None


def quoted(text: str) -> str:
    """A server's words, as one short line without terminal codes."""
    return " ".join(plain(text[:300]).split()).rstrip(".")


def _damaged(source: str, error: Exception) -> PatchcostError:
    return PatchcostError(f"{source}: This is not one whole answer of Prometheus ({error}).")
