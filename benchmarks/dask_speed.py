"""An exact fit on two one-thread workers beside lightgbm.dask and xgboost.dask, and its traffic.

python -m benchmarks.dask_speed [--rows N] [--trees N] [--runs N]

The peers open ports of their own while they fit, so run it on a machine that others cannot reach.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.dataframe as dd
from distributed import Client, wait

import covey
from benchmarks import clusters
from benchmarks.accuracy import print_row
from benchmarks.contenders import booster, median_seconds


def fit_covey(frame: dd.DataFrame, n_trees: int) -> Any:
    model = booster("covey", 1, n_trees=n_trees, n_classes=0)
    return covey.dask.fit(model, frame, "y", method="exact")


def fit_lightgbm(name: str, frame: dd.DataFrame, n_trees: int) -> Any:
    from lightgbm.dask import DaskLGBMRegressor

    model = DaskLGBMRegressor(**booster(name, 1, n_trees=n_trees, n_classes=0).get_params())
    return model.fit(frame.drop(columns="y"), frame["y"]).to_local()


def fit_xgboost(frame: dd.DataFrame, n_trees: int) -> Any:
    from xgboost import XGBRegressor
    from xgboost.collective import Config
    from xgboost.dask import DaskXGBRegressor

    parameters = booster("XGBoost", 1, n_trees=n_trees, n_classes=0).get_params()
    model = DaskXGBRegressor(coll_cfg=Config(tracker_host_ip="127.0.0.1"), **parameters)
    model.fit(frame.drop(columns="y"), frame["y"])
    local = XGBRegressor()
    local.load_model(model.get_booster().save_raw())
    return local


FITS: dict[str, Callable[[dd.DataFrame, int], Any]] = {
    "covey": fit_covey,
    "LightGBM": partial(fit_lightgbm, "LightGBM"),
    "quantized LightGBM": partial(fit_lightgbm, "quantized LightGBM"),
    "XGBoost": fit_xgboost,
}


def traffic(client: Client, fit: Callable[[], Any]) -> tuple[int, int]:
    """Return the number of calls from worker to worker in a fit, and their bytes."""

    def listen(dask_worker: Any) -> None:
        async def counting(**message: Any) -> Any:
            if message["function"] == "contribute":
                dask_worker.sizes.append(message["args"][0].nbytes)
            return await dask_worker.actor_execute(**message)

        dask_worker.sizes = []
        dask_worker.handlers["actor_execute"] = counting

    client.run(listen)
    fit()
    sizes = [
        size for own in client.run(lambda dask_worker: dask_worker.sizes).values() for size in own
    ]
    return len(sizes), sum(sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=list(FITS), default=list(FITS))
    options = parser.parse_args()
    models = {}

    def fit(name: str) -> None:
        models[name] = FITS[name](frame, options.trees)

    with clusters.table_in_files(options.rows) as folder, clusters.two_workers() as client:
        client.run(exec, "import covey.dask.fitting, lightgbm.dask, xgboost.dask", {})
        frame = dd.read_parquet(folder).persist()  # as the peers ask
        wait(frame)
        seconds = median_seconds({name: partial(fit, name) for name in options.only}, options.runs)
        n_calls, n_bytes = traffic(client, partial(fit_covey, frame, options.trees))
    print_row("Fit", "Seconds", "RMSE")
    print_row("---", "---:", "---:")
    for name, model in models.items():
        rmse = clusters.rmse(model.predict(clusters.new_rows()[0]))
        print_row(name, f"{seconds[name]:.1f}", f"{rmse:.4f}")
    print(
        f"A tree takes {n_calls / options.trees:.1f} round trips, and "
        f"{n_bytes / options.trees / 1e6:.2f} MB each way."
    )


if __name__ == "__main__":
    main()
