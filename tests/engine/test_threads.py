"""A fit is the same however its work is cut up and shared out."""

import importlib
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

import mrgl
from mrgl import threads
from mrgl.solver import working_set
from mrgl.terms import build, piecewise
from mrgl.terms.bsplines import Locator


def blas_threads():
    """Of NumPy's and SciPy's copies; other tests load more."""
    return {library["num_threads"] for library in threadpool_info() if "scipy_openblas" in library["prefix"]}


def make_table(family="gaussian", rows=3000):
    random = np.random.default_rng(0)
    table = {f"x{at}": random.random(rows) for at in range(6)}
    table |= {"tied": random.poisson(3, rows), "colour": random.choice(["red", "green", "blue"], rows)}
    eta = np.sin(9 * table["x0"]) + table["x1"] + (table["colour"] == "red") - table["tied"] / 3
    table["x1"][::9] = np.nan
    table |= {"flat": np.ones(rows), "also flat": np.zeros(rows)}
    return table | {
        "y": eta + random.normal(size=rows) if family == "gaussian" else random.poisson(np.exp(eta))
    }


@pytest.mark.parametrize(
    ("method", "family"), [("auto", "gaussian"), ("auto", "poisson"), ("cv", "gaussian")]
)
def test_threads_and_slabs_leave_the_fit_unchanged(method, family, monkeypatch):
    table, spec = make_table(family), {"target": "y", "method": method, "family": family, "max_level": 5}
    whole = mrgl.fit(table, spec)
    monkeypatch.setattr(threads, "WORTH_SHARING", 0)
    monkeypatch.setattr(threads, "WORTH_LENDING", 1e6)
    monkeypatch.setattr(piecewise, "SLAB_CELLS", 2500)
    monkeypatch.setattr(build, "BATCH_CELLS", 6000)
    monkeypatch.setattr(working_set, "DENSE_BUDGET", 100_000)
    with threadpool_limits(3):
        shared = mrgl.fit(table, spec)
    assert shared.summary.selected == whole.summary.selected
    assert shared.warnings == whole.warnings != []
    np.testing.assert_allclose(shared.predict(table).predictions, whole.predict(table).predictions, atol=1e-4)


def test_a_fit_gives_blas_its_threads_back_when_it_is_stopped():
    def stop(*_):
        during.append(blas_threads())
        raise KeyboardInterrupt

    during = []
    with threadpool_limits(2):
        with pytest.raises(KeyboardInterrupt):
            mrgl.fit(make_table(), {"target": "y"}, stop)
        assert (during, blas_threads()) == ([{1}], {2})


def test_fits_side_by_side_agree_and_restore_the_limit():
    table = make_table()
    with threadpool_limits(2), ThreadPoolExecutor(3) as callers:
        first, *others = callers.map(lambda _: mrgl.fit(table, {"target": "y"}).predict(table), range(3))
        assert blas_threads() == {2}
    for other in others:
        np.testing.assert_allclose(other.predictions, first.predictions, atol=1e-8)


def test_shared_work_may_share_out_its_own():
    both_busy = threading.Barrier(2, timeout=30)

    def row(at):
        both_busy.wait()
        return list(threads.each(lambda column: (at, column), range(5), np.inf))

    with threadpool_limits(2), threads.own_threads():
        found = list(threads.each(row, range(2), np.inf))
    assert found == [[(at, column) for column in range(5)] for at in range(2)]


def test_another_package_s_one_thread_blas_does_not_hold_a_fit_back(monkeypatch):
    importlib.import_module("scs")
    monkeypatch.setattr(threads, "_blas", ThreadpoolController().select(user_api="blas"))
    with threadpool_limits(2), threads.own_threads():
        assert threading.get_ident() not in threads.each(lambda _: threading.get_ident(), range(2), np.inf)


@pytest.mark.parametrize("seed", range(20))
def test_the_locator_agrees_with_a_binary_search(seed):
    random = np.random.default_rng(seed)
    knots = [
        np.unique(random.standard_cauchy(count) ** power) * 10.0 ** random.integers(-100, 100)
        for count, power in zip(random.integers(2, 130, 4), (1, 3, 5, 9), strict=True)
    ]
    on_knots = np.array([random.choice(own, 300) for own in knots])
    x = np.hstack([on_knots, np.nextafter(on_knots, -np.inf), (on_knots + on_knots[:, ::-1]) / 2])
    x = np.array([np.clip(row, own[0], own[-1]) for row, own in zip(x, knots, strict=True)])
    locate = Locator(knots)
    expected = [np.searchsorted(own[:-1], row, "right") - 1 for row, own in zip(x, knots, strict=True)]
    np.testing.assert_array_equal(locate(x) - locate.origins, expected)
