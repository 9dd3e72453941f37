"""The tutorial's commands run as written, and print what it shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.programs import require

ROOT = Path(__file__).parents[2]
NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?")


def follow(page, url, folder):
    """What each block of commands prints. A .curlrc leads them to the service's port."""
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / ".curlrc").write_text(f'connect-to = "::{url.removeprefix("http://")}"\nnoproxy = "*"\nfail\n')
    script = "echo ---\n".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"CURL_HOME": str(folder), "PATH": path, "LC_ALL": "C"}
    printed = subprocess.check_output(["sh", "-ec", script], cwd=folder, env=environment, text=True)
    return [output.expandtabs(14) for output in printed.split("---\n") if output]


def test_the_tutorial_prints_what_it_shows(service, tmp_path):
    require("curl")
    require("jq")
    page = (ROOT / "docs/tutorial.md").read_text()
    outputs = follow(page, service.url, tmp_path)
    for printed, shown in zip(outputs, re.findall(r"```text\n(.*?)```", page, re.DOTALL), strict=True):
        assert NUMBER.sub("#", printed).split() == NUMBER.sub("#", shown).split()
        expected = [
            pytest.approx(float(figure), rel=0.03, abs=0.02 if "." in figure else 1)
            for figure in NUMBER.findall(shown)
        ]
        assert list(map(float, NUMBER.findall(printed))) == expected
    assert (tmp_path / "fare.png").read_bytes().startswith(b"\x89PNG")
    assert 'FROM "forecast"' in (tmp_path / "hires.sql").read_text()
