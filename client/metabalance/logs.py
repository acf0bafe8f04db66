"""Sends structlog's output to standard error."""

import sys

import structlog
from structlog.typing import Processor


def configure_logging(level: str = "info") -> None:
    """Logs are written for people on a terminal, and as JSON lines elsewhere."""
    renderers: list[Processor] = [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    if sys.stderr.isatty():
        # As reprs, users' text cannot carry escape sequences to the terminal.
        renderers = [structlog.dev.ConsoleRenderer(colors=False, repr_native_str=True)]
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            *renderers,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
    )
