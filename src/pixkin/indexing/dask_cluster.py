"""An existing Dask cluster, as an executor."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager

from pixkin.errors import WorkerError, install_hint

_CONNECT_SECONDS, _WORKER_SECONDS = 4, 30


@contextmanager
def dask_executor(address: str) -> Iterator[tuple[int, Executor]]:
    """The number of threads in the cluster at `address`, and an executor on it."""
    try:
        import distributed
    except ImportError as error:
        raise WorkerError(f"--scheduler needs {install_hint('cluster')}") from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise WorkerError(f"Cannot reach a Dask scheduler at {address}. Check that it runs there.") from error
    with client:
        try:
            if not client.nthreads():
                logging.getLogger("pixkin").info("Waiting for a worker to join %s.", address)
                client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            # Not pure, or Dask would answer a file that has changed with its last result.
            yield sum(client.nthreads().values()), client.get_executor(pure=False)
        except TimeoutError as error:
            raise WorkerError(
                f"The scheduler at {address} has no worker. Start some with: dask worker {address}"
            ) from error
        except (CancelledError, ConnectionError, distributed.comm.CommClosedError) as error:
            raise WorkerError(
                f"Lost the scheduler at {address}. What was finished is kept; index again to go on."
            ) from error
