"""Each way to install the service ends in the README's upload, fit and prediction."""

import json
import os
import re
import shlex
import shutil
import sys
import venv

import httpx
import pytest

from tests.programs import require
from tests.project.running import ROOT, follow_readme, free_port, readme_blocks, run, running


def test_make_run_is_the_first_command_on_a_machine_with_only_python(clone, only_python):
    port = free_port()
    command = shlex.split(readme_blocks("sh")[0])
    assert command == ["make", "run"]
    with running(command, clone, only_python | {"MRGL_PORT": str(port)}, port):
        follow_readme(port)
    assert run("git", "status", "--porcelain", cwd=clone) == ""


@pytest.fixture
def python(tmp_path, clone, only_python):
    """A new environment. To save an install it borrows the locked dependencies, and only those."""
    run("make", ".venv/installed", cwd=clone, env=only_python)
    venv.create(tmp_path / "venv", symlinks=True)
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (dependencies,) = clone.glob(".venv/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(str(dependencies))
    return tmp_path / "venv/bin/python"


def pip(python):
    return (sys.executable, "-m", "pip", "--python", str(python))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_service_works_beside_someone_elses_packages(
    source, python, clone, only_python, tmp_path
):
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", clone)
        (requirement,) = tmp_path.glob("dist/*.whl")
    else:
        requirement = f"git+{clone.as_uri()}"
    run(*pip(python), "install", "--no-deps", "--ignore-installed", requirement)
    for package in ("app", "worker"):
        (tmp_path / "work" / package).mkdir(parents=True)
        (tmp_path / "work" / package / "__init__.py").write_text("raise RuntimeError('not mrgl')")
    port = free_port()
    command = [python.with_name("mrgl"), "serve", "--port", str(port), "--workers", "1"]
    with running(command, tmp_path / "work", only_python, port):
        follow_readme(port)


@pytest.fixture
def services():
    plain = {name: value for name, value in os.environ.items() if not name.startswith("MRGL_")}
    config = run(require("docker-compose"), "config", "--format", "json", cwd=ROOT, env=plain)
    return json.loads(config)["services"]


def test_compose_publishes_only_the_api_on_loopback_and_checks_every_service(services):
    ports = [
        (name, port["host_ip"], port["published"])
        for name, service in services.items()
        for port in service.get("ports", [])
    ]
    assert ports == [("api", "127.0.0.1", "8000")]
    assert all(service["healthcheck"]["test"] for service in services.values())


def test_the_images_commands_work_outside_docker(services, python, clone, only_python, tmp_path):
    dockerfile = (ROOT / "Dockerfile").read_text()
    source, data = tmp_path / "source", tmp_path / "data"
    source.mkdir()
    data.mkdir()
    for instruction, words in re.findall(r"^(COPY|RUN pip) (.*)", dockerfile, re.MULTILINE):
        if instruction == "RUN pip":
            run(*pip(python), *words.split(), cwd=source)
            continue
        *names, target = words.split()
        for name in names:
            (shutil.copytree if (clone / name).is_dir() else shutil.copy)(clone / name, source / target)

    port, redis_port = free_port(), free_port()
    settings = re.findall(r"(MRGL_\w+)=/data(\S*)", dockerfile)
    image = only_python | {name: f"{data}{rest}" for name, rest in settings} | {"PATH": str(python.parent)}
    here = {"MRGL_PORT": str(port), "MRGL_REDIS_URL": f"redis://127.0.0.1:{redis_port}"}
    api, worker = (image | services[name]["environment"] | here for name in ("api", "worker"))
    redis = [require("redis-server", "valkey-server"), "--bind", "127.0.0.1", "--port", str(redis_port)]
    with (
        running(redis, tmp_path, only_python),
        running(services["worker"]["command"], data, worker),
        running(services["api"]["command"], data, api, port),
    ):
        assert httpx.get(f"http://127.0.0.1:{port}/v1/models", trust_env=False).status_code == 401
        follow_readme(port, f'header = "Authorization: Bearer {(data / "api-key").read_text().strip()}"')
        for name, environment in (("api", api), ("worker", worker)):
            check = [word.replace(":8000", f":{port}") for word in services[name]["healthcheck"]["test"][1:]]
            run(*check, cwd=data, env=environment)
