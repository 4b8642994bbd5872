"""Answer HTTP requests with the model file that COVEY_MODEL names.

covey fit examples/penguins.csv --target body_mass_g
COVEY_MODEL=penguins.covey uvicorn --app-dir examples/serving fastapi_app:app

POST /predict takes a list of rows, each an object with the model's columns.
The answer has the predictions and, if the model gives them, probabilities or intervals.
"""

import os
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Body, FastAPI, HTTPException

import covey

Row = dict[str, bool | int | float | str | None]

model = covey.load(os.environ["COVEY_MODEL"])
model.set_params(n_jobs=1)  # Each request has a thread already.
has_probabilities = hasattr(model, "predict_proba")
has_intervals = hasattr(model, "predict_interval")
app = FastAPI()


@app.post("/predict")
def predict(rows: Annotated[list[Row], Body(min_length=1)]) -> dict[str, list[Any]]:
    try:
        answer = {"prediction": model.predict(rows)}
    except (TypeError, ValueError) as error:  # The message names the column at fault.
        raise HTTPException(422, str(error)) from error
    if has_probabilities:
        answer |= {"classes": model.classes_, "probabilities": model.predict_proba(rows)}
    if has_intervals:
        with suppress(ValueError):  # A forest has none unless it was fitted with oob_score=True.
            answer["lower"], answer["upper"] = model.predict_interval(rows).T
    return {name: values.tolist() for name, values in answer.items()}
