"""Programs that some tests need and that pip cannot install."""

import os
import shutil

import pytest


def require(*names):
    """The path of the first of these programs that is installed. Without one, skip; but never in CI."""
    for name in names:
        if path := shutil.which(name):
            return path
    reason = f"{' or '.join(names)} is not installed"
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
