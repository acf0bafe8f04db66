"""Why a request about a job is refused."""


class JobNotFoundError(LookupError):
    def __init__(self, job_id: str) -> None:
        super().__init__(f"id: there is no job {job_id!r}")


class JobActiveError(Exception):
    def __init__(self, job_id: str) -> None:
        super().__init__(f"id: job {job_id} has not ended; cancel it first")


class RequestIdTakenError(Exception):
    def __init__(self, request_id: str, job_id: str) -> None:
        super().__init__(f"request_id: {request_id!r} belongs to job {job_id}, whose request was different")


class QueueFullError(Exception):
    def __init__(self, limit: int) -> None:
        super().__init__(f"the server has {limit:,} unfinished jobs, which is its limit; try again later")
