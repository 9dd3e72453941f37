"""Fit an EBM without interactions to a CSV, and save it in a folder for MLflow's scoring server."""

import sys

import mlflow.sklearn
import pandas as pd
from interpret.glassbox import ExplainableBoostingRegressor

table = pd.read_csv(sys.argv[1])
# Bags are averaged into one table for each term, so their number does not change a prediction's time.
model = ExplainableBoostingRegressor(interactions=0, outer_bags=1, max_rounds=200, n_jobs=1)
model.fit(table.drop(columns="y"), table["y"])
mlflow.sklearn.save_model(model, sys.argv[2], serialization_format="cloudpickle", pip_requirements=[])
