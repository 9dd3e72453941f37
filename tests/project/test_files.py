"""Files that are made from others, or describe others, are in step with them."""

import re
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.project.running import ROOT, readme_blocks, run


def pins(lock):
    lines = [line for line in (ROOT / lock).read_text().splitlines() if not line.strip().startswith("#")]
    return [Requirement(line) for line in lines]


@pytest.mark.parametrize("lock", ["requirements.lock", "requirements-dev.lock"])
def test_the_lock_pins_every_requirement_and_names_no_url(lock):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = project["dependencies"] + (project["optional-dependencies"]["dev"] if "dev" in lock else [])
    for requirement in map(Requirement, wanted):
        name = canonicalize_name(requirement.name)
        versions = [clause.version for pin in pins(lock) if pin.name == name for clause in pin.specifier]
        assert versions, f"{name} is not in {lock}: run make lock"
        assert all(version in requirement.specifier for version in versions), f"{name}: run make lock"
    assert "://" not in (ROOT / lock).read_text()


def test_the_tests_run_on_the_versions_that_users_get():
    assert set(pins("requirements.lock")) <= set(pins("requirements-dev.lock"))


def test_the_example_table_is_what_its_script_prints():
    assert run(sys.executable, ROOT / "examples/make_rents.py") == (ROOT / "examples/rents.csv").read_text()


def test_the_readmes_python_finds_the_true_terms():
    output = run(sys.executable, "-c", readme_blocks("python")[0], cwd=ROOT)
    assert all(name in output for name in ("area", "distance", "district"))


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
