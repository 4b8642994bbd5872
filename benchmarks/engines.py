"""The quickest known ways to predict with a LightGBM model: compiled, or converted."""

import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np


def with_lleaves(booster: Any, X: np.ndarray, n_jobs: int) -> Callable[[], Any]:
    with tempfile.TemporaryDirectory() as folder:
        booster.save_model(path := Path(folder, "model.txt"))
        model = import_module("lleaves").Model(str(path))
        model.compile()
    return partial(model.predict, X.astype(float), n_jobs=n_jobs)


def with_onedal(booster: Any, X: np.ndarray, n_jobs: int) -> Callable[[], Any]:
    import_module("daal4py").daalinit(n_jobs)
    return partial(import_module("daal4py.mb").convert_model(booster).predict_proba, X)


def with_onnxruntime(booster: Any, X: np.ndarray, n_jobs: int) -> Callable[[], Any]:
    tensor = import_module("onnxmltools.convert.common.data_types").FloatTensorType
    inputs = [("X", tensor([None, X.shape[1]]))]
    graph = import_module("onnxmltools").convert_lightgbm(
        booster, initial_types=inputs, zipmap=False
    )
    runtime = import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = n_jobs
    options.log_severity_level = 3
    session = runtime.InferenceSession(graph.SerializeToString(), options)
    return partial(session.run, ["probabilities"], {"X": X})


ENGINES = {"lleaves": with_lleaves, "oneDAL": with_onedal, "onnxruntime": with_onnxruntime}
