"""Running one function over many partitions: in this process, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING, Any, TypeVar

from ace.core.errors import AceError, InputError

if TYPE_CHECKING:
    from distributed import Client, Future

Result = TypeVar("Result")

ANSWER_SECONDS = 10
WORKER_SECONDS = 120  # a cluster that grows on demand, or replaces a worker, takes a while
TASKS_PER_THREAD = 2
WITHOUT_DASK = "or leave dask_scheduler unset to work in this process"


def run_tasks(tasks: Iterable[Callable[[], Result]], scheduler: str | None = None) -> Iterator[Result]:
    """Each task's result, in order. Tasks are taken only as they are needed, so few are in memory at once."""
    if not scheduler:
        for task in tasks:
            yield task()
        return
    with _connected(scheduler) as client:
        in_flight: deque[Future] = deque()
        for task in tasks:
            # The data travels inside the task, so the scheduler can give it to another worker if one is lost.
            in_flight.append(client.submit(task, pure=False))
            while len(in_flight) >= TASKS_PER_THREAD * max(sum(client.nthreads().values()), 1):
                yield _result(client, in_flight.popleft())
        while in_flight:
            yield _result(client, in_flight.popleft())


@contextmanager
def _connected(scheduler: str) -> Iterator["Client"]:
    try:
        import dask
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError, get_address_host_port
    except ImportError:
        raise InputError(
            f"dask_scheduler is set, but Dask is not installed. Run pip install 'ace-mobility[dask]', {WITHOUT_DASK}."
        ) from None
    try:
        get_address_host_port(scheduler)  # a client that fails on a malformed address hangs at exit
        client = Client(scheduler, timeout=ANSWER_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. Give the address that `dask scheduler` printed, "
            f"as in tcp://HOST:8786, {WITHOUT_DASK}."
        ) from None
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        try:
            _require_same_version(client)
            yield client
        except KilledWorker:
            raise AceError(
                "One partition ended every Dask worker that took it, most likely for lack of memory. "
                "Give the workers more, or lower partition_stays."
            ) from None
        except Exception as error:  # Dask has no one error for a lost scheduler
            if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise AceError(f"The Dask scheduler at {scheduler} was lost. Repeat the command to resume.") from None


def _require_same_version(client: "Client") -> None:
    ask = partial(version, "ace-mobility")
    try:
        theirs = _result(client, client.submit(ask, pure=False))
    except PackageNotFoundError:
        theirs = "none"
    if theirs != ask():
        raise InputError(f"This is ACE {ask()}, but the Dask workers have {theirs}. Install the same version on them.")


def _result(client: "Client", future: "Future") -> Any:
    """Wait for as long as the task takes, but not for ever on a cluster with no workers."""
    while True:
        try:
            return future.result(timeout=ANSWER_SECONDS)
        except TimeoutError:
            try:
                client.wait_for_workers(1, timeout=WORKER_SECONDS)
            except TimeoutError:
                raise AceError(
                    f"The Dask scheduler has had no worker for {WORKER_SECONDS} s. "
                    f"Start one with `dask worker {client.scheduler.address}`, {WITHOUT_DASK}."
                ) from None
