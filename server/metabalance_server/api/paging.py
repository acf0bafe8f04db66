"""Reads the paging fields of a request for a list."""

import re

from metabalance.limits import MAX_PAGE_SIZE
from metabalance.v1.agent_pb2 import ListAgentsRequest
from metabalance.v1.job_pb2 import ListJobsRequest
from metabalance_solvers.game import InvalidSettingError

_DEFAULT_PAGE_SIZE = 50


def requested_page(request: ListJobsRequest | ListAgentsRequest) -> tuple[int, int | None]:
    """The page's size, and the row number that its rows lie below."""
    if request.page_size < 0:
        raise InvalidSettingError("page_size", f"must not be negative, as {request.page_size} is")
    if not re.fullmatch(r"[0-9]{0,18}", request.page_token):
        raise InvalidSettingError("page_token", "is not a next_page_token from this server")
    size = min(request.page_size or _DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE)
    return size, int(request.page_token) if request.page_token else None
