import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.programs import require
from tests.project.running import ROOT, run


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """A new repository of the files in this checkout, committed or not."""
    folder = tmp_path_factory.mktemp("clone")
    git = require("git")
    listing = [git, "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run(git, "init", cwd=folder)
    run(git, "add", ".", cwd=folder)
    run(git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "All", cwd=folder)
    return folder


@pytest.fixture(scope="session")
def only_python(tmp_path_factory):
    """An environment whose PATH has Python and make, and no Redis."""
    programs = tmp_path_factory.mktemp("bin")
    (programs / "python3").symlink_to(Path(sys.executable).resolve())
    for name in ("make", "touch"):
        (programs / name).symlink_to(require(name))
    inherited = ("MRGL_", "MAKE", "MFLAGS", "PYTHON", "VIRTUAL_ENV")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(inherited)}
    # Compiling every module of every dependency would double the time of the install.
    return environment | {"PATH": str(programs), "PIP_NO_COMPILE": "0"}
