"""Prometheus metrics. No label holds anything that a client chose."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from flocktrack import Status
from flocktrack_service.protocol import Reply, Result

_SECONDS = (0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"flocktrack_{name}", meaning, labels, registry=registry)

        def gauge(name: str, meaning: str) -> Gauge:
            return Gauge(f"flocktrack_{name}", meaning, registry=registry)

        def seconds(name: str, meaning: str, label: str) -> Histogram:
            return Histogram(f"flocktrack_{name}", meaning, [label], registry=registry, buckets=_SECONDS)

        stages = seconds("stage_seconds", "Time in each stage of a frame.", "stage")
        self.decode, self.track, self.snapshot = map(stages.labels, ("decode", "track", "snapshot"))
        self.store = seconds("store_seconds", "Time of each call to the store.", "call")
        frames = counter("frames", "Frames by what became of them.", "outcome")
        self._tracked, self._unusable, self._dropped = map(frames.labels, ("tracked", "unusable", "dropped"))
        estimates = counter("estimates", "Estimates by status.", "status")
        self._estimates = {status: estimates.labels(status.value) for status in Status}
        self._selections = counter("selections", "Estimates by the member that was selected.", "member")
        self.errors = counter("errors", "Refused calls and streams that ended in an error.", "code")
        self.store_errors = counter("store_errors", "Failed calls to the store.", "code")
        self.stored_sessions = gauge("stored_sessions", "Sessions in the store.")
        self.loaded_sessions = gauge("loaded_sessions", "Sessions in this replica's memory.")
        self.stored_videos = gauge("stored_videos", "Videos in the store.")
        self.video_workers = gauge("video_workers", "This replica's processes for work on videos.")
        self.streams = gauge("streams", "Open streams.")
        self.state_bytes = gauge("state_bytes", "Memory counted against max_state_mb.")
        self.buffer_bytes = gauge("buffer_bytes", "Memory counted against max_buffer_mb.")
        self.work_bytes = gauge("work_bytes", "Memory counted against max_work_mb.")

    def count(self, reply: Reply) -> None:
        if not isinstance(reply, Result):
            self._unusable.inc()
            return
        self._tracked.inc()
        if reply.dropped:
            self._dropped.inc(reply.dropped)
        for tracked in reply.objects:
            self._estimates[tracked.status].inc()
            if tracked.tracker:
                self._selections.labels(tracked.tracker).inc()
