"""What pasting costs: the loss on new rows by the number of parts, beside the model's own score.

python -m benchmarks.dask_accuracy [booster] [forest] [auto]
"""

import sys

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

import covey
from benchmarks.synthetic import dense

N_ROWS = 100_000
ESTIMATORS = {
    "booster": covey.GradientBoostingRegressor(random_state=0),
    "forest": covey.RandomForestRegressor(
        30, min_samples_leaf=5, max_features=0.33, random_state=0
    ),
    "auto": covey.AutoRegressor(effort="fast", random_state=0),
}


def main() -> None:
    data = dense(N_ROWS, 20, n_classes=0, n_test=50_000)
    frame = dd.from_pandas(pd.DataFrame(data.X).assign(y=data.y).sort_values("y"), 8, sort=False)
    print(f"The noise alone has an RMSE of {np.pi / np.sqrt(3):.3f}.")
    print("estimator    parts   RMSE  own score (95% interval)  90% intervals cover")
    for name in sys.argv[1:] or ESTIMATORS:
        for n_parts in (1, 2, 4, 16):
            with dask.config.set(scheduler="sync"):
                model = covey.dask.fit(ESTIMATORS[name], frame, "y", n_parts=n_parts)
            line = f"{name:12} {n_parts:5}  {data.loss(model):.3f}"
            if score := getattr(model, "cv_score_", None):
                lower, upper = model.predict_interval(data.X_test).T
                covered = np.mean((lower <= data.y_test) & (data.y_test <= upper))
                line += (
                    f"  {score.estimate:.3f} ({score.low:.3f} to {score.high:.3f})    {covered:.1%}"
                )
            print(line, flush=True)


if __name__ == "__main__":
    main()
