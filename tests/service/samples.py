"""Tables, and checks that several test modules make."""

import csv
import io
import os
from contextlib import contextmanager

import numpy as np

ROW = {"x": 0.25, "z": 0.5, "noise": 0.5, "kind": "b"}


def sample(rows=300, seed=0):
    """y is curved in x, linear in z, shifted by kind, and unrelated to noise."""
    random = np.random.default_rng(seed)
    x, z, noise = random.random((3, rows)).round(6)
    kind = random.choice(["a", "b", "c"], rows)
    y = 2 * np.sin(2 * np.pi * x) + 3 * z + (kind == "b") + 0.2 * random.standard_normal(rows)
    return {"x": x, "z": z, "noise": noise, "kind": kind, "y": y.round(6)}


def as_csv(columns):
    text = io.StringIO()
    cells = (np.asarray(column).tolist() for column in columns.values())
    csv.writer(text).writerows([list(columns), *zip(*cells, strict=True)])
    return text.getvalue().encode()


CSV = as_csv(sample())


def refusal(reply, status, code):
    """Check that the reply is this problem, and return its detail."""
    problem = reply.json()
    assert (reply.status_code, problem.get("code")) == (status, code), reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    assert problem["status"] == status
    return problem["detail"]


def files_in(folder):
    return {os.path.relpath(f"{at}/{name}", folder) for at, _, names in os.walk(folder) for name in names}


@contextmanager
def held(service, dataset_id):
    """Keep fits of this dataset running for as long as a test needs, on a machine of any speed.

    One of the dataset's files becomes a pipe, so a job waits on it as it would on a very slow disk.
    """
    path = service.store / "datasets" / dataset_id / "reading.json"
    content, aside = path.read_bytes(), path.with_name("aside")
    path.rename(aside)
    os.mkfifo(path)
    pipe = os.open(path, os.O_RDWR)
    try:
        yield
    finally:
        aside.replace(path)
        os.write(pipe, content)
        os.close(pipe)
