"""Prometheus metrics. No label holds anything that a caller wrote, so all are bounded."""

from collections.abc import Iterable
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from nextact_service.status import Status

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_REQUESTS = Histogram(
    "nextact_request_seconds",
    "Time until the answer starts.",
    ["method", "route", "status"],
    buckets=_SECONDS,
)
SELECTS = Counter("nextact_selects", "Selects that were scored, dry runs included.")
FALLBACKS = Counter("nextact_fallbacks", "Selects that no policy could answer.")
UNCONFIRMED = Counter("nextact_unconfirmed", "Selects answered before their commit.")
DROPPED = Counter("nextact_dropped", "Decisions lost because an outage filled the queue.")
COMMITS = Histogram("nextact_commit_seconds", "Time to commit a batch.", buckets=_SECONDS)


@cache
def requests(method: str, route: str, status: int) -> Histogram:
    return _REQUESTS.labels(method, route, status)


def exposition(status: Status | None) -> bytes:
    """Counters cover all of this server's processes. Gauges cover the whole deployment."""
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    registry.register(_Gauges(status))
    return generate_latest(registry)


class _Gauges(Collector):
    def __init__(self, status: Status | None) -> None:
        self._status = status

    def collect(self) -> Iterable[Metric]:
        status = self._status
        gauges: list[tuple[str, str, float]] = [
            ("database_up", "Whether the database answered.", status is not None)
        ]
        if status:
            gauges += [
                ("settled", "Whether all that can be learned is served.", status.settled),
                ("turns", "Turns in the log.", status.turns),
                ("feedback", "Pieces of feedback ever logged.", status.feedback.count),
                ("pending_feedback", "Feedback with no decision yet.", status.feedback.pending),
                ("lag_events", "Events that online learning has yet to read.", status.lag),
                ("queued_writes", "Writes that wait for the database.", status.queue.writes),
                ("queued_jobs", "Jobs that wait for a worker.", status.queue.queued),
                ("running_jobs", "Jobs being run.", status.queue.running),
                ("api_processes", "Live API processes.", status.api_processes),
                ("workers", "Live workers.", status.workers),
                ("problems", "How many problems /v1/status names.", len(status.problems)),
            ]
        return [GaugeMetricFamily(f"nextact_{name}", text, value) for name, text, value in gauges]
