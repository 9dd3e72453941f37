"""Spread a fit over the threads that BLAS is allowed.

Most of a fit is sparse products and passes over arrays, which BLAS cannot share out, and NumPy's and SciPy's
two copies of it slow each other down on small matrices. So a fit holds BLAS to one thread, runs a pool of its
own, and lends the threads back for large dense work.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from threading import Lock, local
from typing import TypeVar

import scipy.linalg  # noqa: F401  Loads both copies, so that they are found.
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

# Work on fewer numbers than this, or a product of fewer operations, is over before another thread wakes.
WORTH_SHARING, WORTH_LENDING = 200_000, 3e8


class _Role(local):
    pool: ThreadPoolExecutor | None = None
    threads = 1
    """How many threads this one may lend to BLAS."""
    in_pool = False


_role, _taken = _Role(), Lock()
_blas = ThreadpoolController().select(user_api="blas")


@contextmanager
def own_threads() -> Iterator[None]:
    """BLAS's limit is the whole process's, so of several fits at once only the first gets a pool."""
    with ExitStack() as stack:
        if _taken.acquire(blocking=False):
            stack.callback(_taken.release)
            # Some packages load a BLAS of their own that is built for one thread.
            threads = max((library.num_threads for library in _blas.lib_controllers), default=1)
            if threads > 1:
                stack.enter_context(_blas.limit(limits=1))
                _role.pool, _role.threads = stack.enter_context(ThreadPoolExecutor(threads)), threads
                stack.callback(vars(_role).clear)
        yield


def lent_to_blas(operations: float) -> AbstractContextManager[object]:
    if _role.threads == 1 or operations < WORTH_LENDING:
        return nullcontext()
    limit: AbstractContextManager[object] = _blas.limit(limits=_role.threads)
    return limit


def each(work: Callable[[T], R], items: Iterable[T], numbers: float) -> Iterator[R]:
    """Like `map`. numbers: about how many all the items touch."""
    pool, items = _role.pool, list(items)
    if pool is None or len(items) < 2 or numbers < WORTH_SHARING:
        return map(work, items)

    def in_pool(item: T) -> R:
        _role.pool, _role.in_pool = pool, True
        return work(item)

    if not _role.in_pool:
        return pool.map(in_pool, items)
    # A thread of the pool must not wait for work that no thread is free to start, so it takes that back.
    futures = [pool.submit(in_pool, item) for item in items]
    own = {at: work(items[at]) for at in reversed(range(len(items))) if futures[at].cancel()}
    return (own[at] if at in own else future.result() for at, future in enumerate(futures))
