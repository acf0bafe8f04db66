import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True)
def one_blas_thread():
    """As in a worker: results repeat exactly, and parallel tests do not fight over cores."""
    with threadpool_limits(1):
        yield
