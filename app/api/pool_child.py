"""One process of the pool. It reads tasks from its parent's pipe, and writes back results or errors."""

import os
import pickle
import resource
import struct
import sys
import tempfile
from contextlib import suppress

from app.fits.loaded import LoadedModels
from app.logs import configure_logs, log
from app.processes import die_with_parent
from app.settings import Settings
from app.store import Store
from app.tables import warm_up
from mrgl.errors import MrglError

LENGTH = struct.Struct("!Q")


def framed(value: object) -> bytes:
    content = pickle.dumps(value, protocol=pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(content)) + content


def main() -> None:
    die_with_parent()
    settings = Settings()
    configure_logs(settings.log_level, "pool")
    models = LoadedModels(Store(settings), settings.cache_bytes)
    warm_up()
    os.nice(5)
    if sys.platform == "linux":  # Other systems refuse or ignore this limit.
        resource.setrlimit(resource.RLIMIT_DATA, (settings.pool_memory, settings.pool_memory))
    tasks, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must stay out of the replies.
    with suppress(BrokenPipeError), replies:  # The parent has died.
        while header := tasks.read(LENGTH.size):
            replies.write(_answer(models, tasks.read(*LENGTH.unpack(header))))
            replies.flush()


def _answer(models: LoadedModels, request: bytes) -> bytes:
    try:
        task, args, kwargs = pickle.loads(request)
        with models.store.scratch.folder() as folder:
            tempfile.tempdir = str(folder)  # So the sweeper finds a dead task's files.
            return framed(task(models, *args, **kwargs))
    except MemoryError:
        os._exit(1)  # The parent reports it, and starts a process with a clean heap.
    except (MrglError, OSError) as error:
        return framed(error)
    except Exception as error:
        log.error("task crashed", error=error)
        return framed(RuntimeError("A pool task crashed."))


if __name__ == "__main__":
    main()
