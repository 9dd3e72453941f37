"""`mrgl worker --check`: a health check for a host or container that runs only workers."""

import socket
import sys

from redis import RedisError

from app.fits.queue import FitQueue
from app.settings import Settings


def main() -> None:
    try:
        hosts = FitQueue(Settings()).worker_hosts()
    except RedisError:
        sys.exit("mrgl: Redis cannot be reached.")
    if socket.gethostname() not in hosts:
        sys.exit("mrgl: no worker on this host is alive.")


if __name__ == "__main__":
    main()
