"""The serving examples, run as their docstrings say. `make check-serving` installs their needs."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pandas as pd
import pytest

import covey

EXAMPLES = Path(__file__).parents[2] / "examples"
PENGUINS = pd.read_csv(EXAMPLES / "penguins.csv").dropna(subset="body_mass_g")


@contextmanager
def served(model, folder):
    """Run uvicorn on a socket that already listens, so that a request waits for it to start."""
    covey.save(model, folder / "m.covey")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        app = ["--app-dir", EXAMPLES / "serving", "fastapi_app:app"]
        server = subprocess.Popen(
            [sys.executable, "-m", "uvicorn", *app, "--fd", str(listener.fileno())],
            env=os.environ | {"COVEY_MODEL": str(folder / "m.covey")},
            pass_fds=[listener.fileno()],
        )
    try:
        with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
            yield lambda rows: client.post("/predict", json=rows)
    finally:
        server.terminate()
        server.wait()


def as_json(table):
    return table.astype(object).where(table.notna(), None).to_dict("records")


def test_fastapi_gives_predictions_with_intervals_and_names_a_bad_column(tmp_path):
    X = PENGUINS.drop(columns="body_mass_g")
    model = covey.RandomForestRegressor(30, oob_score=True, random_state=0)
    model.fit(X, PENGUINS["body_mass_g"])
    rows = as_json(X)
    lower, upper = model.predict_interval(X).T.tolist()
    with served(model, tmp_path) as post:
        answer = post(rows).json()
        assert answer == {"prediction": model.predict(X).tolist(), "lower": lower, "upper": upper}
        without_island = {name: value for name, value in rows[0].items() if name != "island"}
        for row, name in [(without_island, "island"), (rows[0] | {"year": "late"}, "year")]:
            refusal = post([row])
            assert refusal.status_code == 422
            assert name in refusal.json()["detail"]
        assert post([]).status_code == 422


def test_fastapi_serves_a_regressor_that_has_no_intervals(tmp_path):
    X = PENGUINS.drop(columns="body_mass_g")
    model = covey.RandomForestRegressor(5).fit(X, PENGUINS["body_mass_g"])
    with served(model, tmp_path) as post:
        assert post(as_json(X)).json() == {"prediction": model.predict(X).tolist()}


def test_fastapi_gives_labels_with_probabilities(tmp_path):
    X = PENGUINS.drop(columns="species")
    model = covey.GradientBoostingClassifier(n_estimators=10).fit(X, PENGUINS["species"])
    with served(model, tmp_path) as post:
        assert post(as_json(X)).json() == {
            "prediction": model.predict(X).tolist(),
            "classes": ["Adelie", "Chinstrap", "Gentoo"],
            "probabilities": model.predict_proba(X).tolist(),
        }


def test_mlflow_gives_back_the_model_that_was_logged(tmp_path):
    script = EXAMPLES / "serving" / "mlflow_model.py"
    output = subprocess.check_output([sys.executable, script, "store"], cwd=tmp_path, text=True)
    grams = output.split(" predicts ")[1].split()[0]
    assert int(grams.replace(",", "")) == pytest.approx(PENGUINS["body_mass_g"][0], abs=400)
    [card] = tmp_path.glob("store/**/MLmodel")
    assert "sklearn:" in card.read_text(encoding="utf-8")
