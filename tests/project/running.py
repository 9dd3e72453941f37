"""Start the service as a user would, and follow the README against it."""

import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from tests.programs import require

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def readme_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, cwd, environment, port=None):
    """Run a command until the port is ready; at the end press Ctrl-C, and check that nothing is left."""
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            command,
            cwd=cwd,
            env=environment,
            stdout=log,
            stderr=log,
            start_new_session=True,
            # A shell's background jobs ignore Ctrl-C, and their children would inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
        ) as process,
    ):
        family = [psutil.Process(process.pid)]
        try:
            assert wait_until(lambda: process.poll() is not None or port is None or _is_ready(port), 600)
            assert process.poll() is None
            yield
            family += family[0].children(recursive=True)
            os.killpg(process.pid, signal.SIGINT)
            assert wait_until(lambda: not any(map(_is_alive, family)), 60), list(filter(_is_alive, family))
        finally:
            with suppress(psutil.NoSuchProcess):
                family += family[0].children(recursive=True)
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            log.seek(0)
            print(output := log.read())
        assert "Traceback" not in output


def follow_readme(port, *curl_options):
    """Run the README's curl commands as they are written. A .curlrc leads them to the test's own port."""
    require("curl")
    commands = next(block for block in readme_blocks("sh") if "curl" in block)
    assert commands.count("curl ") == 3
    with tempfile.TemporaryDirectory() as home:
        options = [f'connect-to = "::127.0.0.1:{port}"', 'noproxy = "*"', *curl_options]
        Path(home, ".curlrc").write_text("\n".join(options))
        reply = json.loads(run("sh", "-ec", commands, cwd=ROOT, env=os.environ | {"CURL_HOME": home}))
    assert "predictions" in reply, reply
    assert abs(reply["predictions"][0] - 1124) < 30


def wait_until(condition, seconds):
    deadline = time.monotonic() + seconds
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return met


def _is_ready(port):
    with suppress(httpx.TransportError):
        return httpx.get(f"http://127.0.0.1:{port}/health/ready", trust_env=False).is_success


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
