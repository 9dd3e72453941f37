"""A real Redis and a real S3 server on loopback, for a service that is spread over several machines."""

import json
import os
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from redis import Redis, RedisError

from tests.service.server import until

SECRET = "a-secret-that-no-log-may-hold"
BUCKET = "models"


def free_ports(count):
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


class RedisServer:
    """It saves nothing, so each start is a wiped Redis."""

    def __init__(self, program):
        (port,) = free_ports(1)
        self.url = f"redis://:{SECRET}@127.0.0.1:{port}"
        self.client = Redis.from_url(self.url)
        self._command = [program, "--bind", "127.0.0.1", "--port", str(port), "--requirepass", SECRET]

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.client.close()
        self.kill()

    def start(self):
        def answers():
            with suppress(RedisError):
                return self.client.ping()

        self._process = subprocess.Popen([*self._command, "--save", ""], stdout=subprocess.DEVNULL)
        until(answers)
        return self

    def kill(self):
        self._process.kill()
        self._process.wait()


def s3_environment(port):
    """Everything that boto3 would otherwise look for elsewhere."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": "/dev/null",
        "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
        "no_proxy": "127.0.0.1",
    }


@contextmanager
def seaweed(program, folder):
    """Run SeaweedFS with one bucket, and yield its S3 port. Some writes stall in its first 15 seconds."""
    identity = {
        "name": "test",
        "credentials": [{"accessKey": "test", "secretKey": SECRET}],
        "actions": ["Admin"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    options = dict(zip(names, free_ports(len(names)), strict=True)) | {
        "ip": "127.0.0.1",
        "dir": folder,
        "s3": "true",
        "s3.config": "s3.json",
        "s3.port.iceberg": 0,
        "s3.localSocket": "s3.sock",
        "filer.localSocket": "filer.sock",
        "master.telemetry": "false",
        "master.peers": "none",
        "volume.max": 50,
        "volume.minFreeSpace": "10MiB",
    }
    client = boto3.client(
        "s3",
        "us-east-1",
        endpoint_url=f"http://127.0.0.1:{options['s3.port']}",
        aws_access_key_id="test",
        aws_secret_access_key=SECRET,
        config=Config(retries={"total_max_attempts": 1}, proxies={}),
    )

    def takes_a_write():
        with suppress(BotoCoreError, ClientError):
            client.create_bucket(Bucket=BUCKET)
        with suppress(BotoCoreError, ClientError):
            return client.put_object(Bucket=BUCKET, Key="first", Body=b"1")

    # A new bucket would otherwise get seven volumes.
    environment = os.environ | {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
    command = [program, "server", *(f"-{name}={value}" for name, value in options.items())]
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as server,
    ):
        try:
            until(takes_a_write)
            yield options["s3.port"]
        finally:
            client.close()
            server.kill()
            for name in names:  # It puts a socket beside each port, and always in /tmp.
                for leftover in Path("/tmp").glob(f"seaweedfs-*-{options[name]}.sock"):
                    leftover.unlink()
