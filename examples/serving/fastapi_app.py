"""Answer HTTP requests with the model file that COVEY_MODEL names.

covey fit examples/penguins.csv --target body_mass_g
COVEY_MODEL=penguins.covey uvicorn --app-dir examples/serving fastapi_app:app

POST /predict takes a list of rows, each an object with the model's columns.
"""

import os
from typing import Any

from fastapi import FastAPI, HTTPException
from sklearn.base import is_classifier

import covey

Row = dict[str, bool | int | float | str | None]

model = covey.load(os.environ["COVEY_MODEL"])
model.set_params(n_jobs=1)  # Each request has a thread already.
app = FastAPI()


@app.post("/predict")
def predict(rows: list[Row]) -> dict[str, list[Any]]:
    try:
        answer = {"prediction": model.predict(rows)}
    except (TypeError, ValueError) as error:  # The message names the column at fault.
        raise HTTPException(422, str(error)) from error
    if is_classifier(model):
        answer |= {"classes": model.classes_, "probabilities": model.predict_proba(rows)}
    elif hasattr(model, "calibration_"):
        answer["lower"], answer["upper"] = model.predict_interval(rows).T
    return {name: values.tolist() for name, values in answer.items()}
