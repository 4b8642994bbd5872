"""Log a model to MLflow in its scikit-learn flavour, load it again, and predict.

python examples/serving/mlflow_model.py FOLDER

FOLDER becomes a local store: an SQLite file, and the models beside it.
"""

import os
import sys
from pathlib import Path

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # MLflow reads this as it is imported.

import mlflow
import pandas as pd
from numpy.testing import assert_array_equal

import covey

store = Path(sys.argv[1]).resolve()
store.mkdir(parents=True, exist_ok=True)
mlflow.set_tracking_uri(f"sqlite:///{store / 'mlflow.db'}")
if mlflow.get_experiment_by_name("penguins") is None:
    mlflow.create_experiment("penguins", artifact_location=store.as_uri())
mlflow.set_experiment("penguins")

X = pd.read_csv(Path(__file__).parents[1] / "penguins.csv").dropna(subset="body_mass_g")
X = X.astype({"year": float})  # In a signature, a column of integers cannot have gaps.
y = X.pop("body_mass_g")
model = covey.AutoRegressor(effort="fast", random_state=0).fit(X, y)

with mlflow.start_run():
    mlflow.log_metric(model.cv_score_.metric, model.cv_score_.estimate)
    logged = mlflow.sklearn.log_model(
        model,
        name="body_mass",
        serialization_format="cloudpickle",  # skops cannot store covey's compiled trees
        signature=mlflow.models.infer_signature(X, y),
        pip_requirements=[f"covey=={covey.__version__}", "pandas"],
    )

served = mlflow.pyfunc.load_model(logged.model_uri)  # what MLflow's own server calls
assert_array_equal(served.predict(X), model.predict(X))
loaded = mlflow.sklearn.load_model(logged.model_uri)  # the estimator, with all its methods
assert_array_equal(loaded.predict_interval(X), model.predict_interval(X))
print(f"{logged.model_uri} predicts {served.predict(X[:1])[0]:,.0f} g for the first penguin.")
