"""The peers' own environments, made on first use from the pins in `benchmarks/peers/`.

`NAME.txt` holds pip requirements and `NAME.yml` a conda environment with R. They are kept apart from ours
and from each other because their needs conflict: adelie, for one, needs NumPy 1.
"""

import shutil
import subprocess
import sys
from pathlib import Path

PINS = Path(__file__).parents[1] / "peers"
ENVIRONMENTS = Path(__file__).parents[2] / ".venv-peers"


def interpreter(peer: str) -> Path:
    """The `python` or `Rscript` of a peer's environment, which is made anew when its pins have changed."""
    pins = next(file for file in (PINS / f"{peer}.txt", PINS / f"{peer}.yml") if file.exists())
    folder = ENVIRONMENTS / peer
    installed = folder / pins.name
    program = folder / "bin" / ("python" if pins.suffix == ".txt" else "Rscript")
    if not installed.exists() or installed.read_bytes() != pins.read_bytes():
        shutil.rmtree(folder, ignore_errors=True)
        if pins.suffix == ".txt":
            _run(sys.executable, "-m", "venv", folder)
            _run(program, "-m", "pip", "install", "--quiet", "--requirement", pins)
        elif shutil.which("micromamba"):
            _run("micromamba", "create", "--quiet", "--yes", "--prefix", folder, "--file", pins)
        else:
            raise SystemExit(f"The peers in {pins.name} come from conda-forge: install micromamba first.")
        shutil.copy(pins, installed)
    return program


def _run(*command: str | Path) -> None:
    # Standard output is for the report alone.
    subprocess.run(command, check=True, stdout=sys.stderr)
