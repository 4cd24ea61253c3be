"""Sending a run to an OpenTelemetry collector, if the standard variables name one."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from tallyrun.engine.events import Event, Notice, Watcher
from tallyrun.engine.functions.in_process import in_thread
from tallyrun.errors import UsageError
from tallyrun.settings import Settings
from tallyrun.store.database import Store
from tallyrun.util.installed import require_extra

if TYPE_CHECKING:
    from tallyrun.report.spans import Spans

FLUSH_SECONDS = 2


@asynccontextmanager
async def traced(store: Store, chosen: Settings, tell: Watcher) -> AsyncIterator[Watcher]:
    """A watcher for one run's events. Nothing that goes wrong here reaches the run."""
    spans = _spans(store, chosen, tell) if _wanted() else None

    def watch(event: Event) -> None:
        if spans:
            try:
                spans.watch(event)
            except Exception as error:
                tell(Notice(f"A span was lost: {error}"))

    try:
        yield watch
    finally:
        if spans:
            try:
                await asyncio.wait_for(in_thread(spans.close), FLUSH_SECONDS)
            except Exception as error:
                cause = str(error) or f"the collector did not answer in {FLUSH_SECONDS} s"
                tell(Notice(f"The trace is incomplete: {cause}."))


def _variable(*names: str) -> str:
    values = (os.environ.get(f"OTEL_{name}", "").strip().lower() for name in names)
    return next(filter(None, values), "")


def _wanted() -> bool:
    if _variable("SDK_DISABLED") == "true":
        return False
    if exporters := _variable("TRACES_EXPORTER"):
        return "otlp" in exporters.replace(" ", "").split(",")
    return bool(_variable("EXPORTER_OTLP_TRACES_ENDPOINT", "EXPORTER_OTLP_ENDPOINT"))


def _spans(store: Store, chosen: Settings, tell: Watcher) -> "Spans | None":
    protocol = _variable("EXPORTER_OTLP_TRACES_PROTOCOL", "EXPORTER_OTLP_PROTOCOL")
    capture = _variable("INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")
    try:
        if protocol not in ("", "http/protobuf"):
            raise ValueError(f"traces go by http/protobuf (usually to port 4318), not {protocol}")
        require_extra("otel", "Tracing")
        from tallyrun.report.spans import Spans

        return Spans(store, chosen, texts=capture in ("true", "span_only", "span_and_event"))
    except UsageError as error:
        tell(Notice(f"No trace is sent. {error}"))
    except Exception as error:
        tell(Notice(f"No trace is sent: {error}. Check the OTEL_* variables."))
    return None
