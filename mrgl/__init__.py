"""Sparse additive models by the multi-resolution group lasso.

model = mrgl.fit({"x": x, "y": y}, {"target": "y"})
model.predict({"x": [0.5]}).predictions
"""

from mrgl.errors import InvalidData, InvalidModel, InvalidSpec, MrglError, UnknownComponent
from mrgl.fitting import fit
from mrgl.model.model import Model, load, loads
from mrgl.model.sql import to_sql
from mrgl.plan import Plan, check
from mrgl.results import Prediction
from mrgl.spec import Spec
from mrgl.table import Column, Table, as_table

__all__ = [
    "Column",
    "InvalidData",
    "InvalidModel",
    "InvalidSpec",
    "Model",
    "MrglError",
    "Plan",
    "Prediction",
    "Spec",
    "Table",
    "UnknownComponent",
    "as_table",
    "check",
    "fit",
    "load",
    "loads",
    "to_sql",
]
