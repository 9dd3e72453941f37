"""Logs are JSON lines on standard error. They hold ids, never cells, column names or secrets."""

import logging
import sys
import traceback
from typing import Any

import orjson
import structlog
from structlog.typing import EventDict

log = structlog.get_logger()


def configure_logs(level: str, process: str) -> None:
    def render(_logger: Any, severity: str, event: EventDict) -> bytes:
        if error := event.pop("error", None):
            # An exception's message may quote a cell, so only its type and place are kept.
            event["error"] = type(error).__name__
            frames = traceback.extract_tb(error.__traceback__)
            event["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return orjson.dumps({"level": severity, "process": process, **event}, default=str)

    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.TimeStamper(fmt="iso", key="time"),
            render,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=_StandardError,
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(level=logging.ERROR, handlers=[_Libraries()], force=True)
    logging.captureWarnings(True)


class _StandardError:
    def write(self, line: bytes) -> None:
        try:
            sys.stderr.buffer.write(line + b"\n")
            sys.stderr.buffer.flush()
        except OSError:
            pass  # A full disk or a closed pipe under the log must not fail the work that is being logged.

    debug = info = warning = error = write


class _Libraries(logging.Handler):
    """Passes on the errors of uvicorn, RQ and boto3, without the arguments of their messages."""

    def emit(self, record: logging.LogRecord) -> None:
        first_line = str(record.msg).partition("\n")[0]
        log.error(first_line, logger=record.name, error=record.exc_info and record.exc_info[1])
