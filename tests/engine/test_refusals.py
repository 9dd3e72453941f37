"""A bad spec or table is refused before any fitting, with its cause."""

import numpy as np
import pytest

import mrgl

X = np.arange(40.0)
TABLE = {
    "age": X,
    "town": ["a", "b", "c", "d"] * 10,
    "y": X % 7,
    "ones": np.ones(40),
    "gappy": np.where(X == 2, np.nan, X),
}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"target": "Y"}, "Did you mean 'y'"),
        ({"exclude": ["twon"]}, "Did you mean 'town'"),
        ({"metod": "cv"}, "Did you mean 'method'"),
        ({"features": ["y"]}, "never a feature"),
        ({"weights": "y"}, "no other role"),
        ({"terms": {"town": {"kind": "linear"}}}, "holds text"),
        ({"terms": {"age": {"basis": "haar", "period": 3}}}, "needs the fourier basis"),
        ({"groups": {"g": ["age"], "h": ["age"]}}, "one group"),
        ({"groups": {"town": ["age"]}}, "Rename the group"),
        ({"max_level": 6}, "5 or less"),
        ({"sigma": 1}, "only by method theory"),
        ({"target": "town"}, "exactly two classes"),
        ({"family": "gamma"}, "0 or less in 6 rows, first in row 1"),
        ({"family": "binomial"}, "outside 0 to 1 in 28 rows, first in row 3"),
        ({"exposure": "age"}, "Exposure 'age' is 0 or less in 1 row, first in row 1"),
        ({"weights": "gappy"}, "missing in 1 row, first in row 3"),
        ({"offset": "town"}, "must hold numbers"),
        ({"cv": {"time": "town"}}, "numbers or dates"),
        ({"cv": {"group": "ones"}}, "one value"),
    ],
)
def test_a_spec_that_cannot_work_names_its_cause(spec, message):
    stages = []
    with pytest.raises(mrgl.MrglError, match=message):
        mrgl.fit(TABLE, {"target": "y"} | spec, lambda stage, _: stages.append(stage))
    assert stages == []


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"x": [1], "y": [2]}, "Only 1 row"),
        ({"x": [1, 2], "y": [2]}, "has 1 rows, but 'x' has 2"),
        ({"x": np.ones((40, 2)), "y": X}, "2 dimensions"),
        ({"x": [[1], [2, 3]] * 20, "y": X}, "holds list"),
        ({"x": np.where(X == 11, -np.inf, X), "y": X}, "'x' is infinite in 1 row, first in row 12"),
        ({"x": X, "y": np.where(X == 11, np.inf, X)}, "'y' is infinite .* first in row 12"),
        ([1, 2], "dict of arrays or a data frame"),
    ],
)
def test_a_table_that_cannot_work_names_its_cause(table, message):
    with pytest.raises(mrgl.InvalidData, match=message):
        mrgl.fit(table, {"target": "y"})
