"""The rows that `covey evaluate` and `covey compare` score models on."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
import polars as pl
from sklearn.base import is_classifier

from covey.cli.models import find_label, reading_for
from covey.cli.remembered import RowRoles, read_target
from covey.cli.scoring_setup import Setup
from covey.data.files.names import quote, quote_all
from covey.data.files.options import ReadOptions
from covey.data.files.reader import open_table
from covey.data.training import TrainingData, prepare
from covey.data.warnings import counts_ignored, warn
from covey.exporting.spelling import label_texts, label_values
from covey.held_out.provenance import row_overlap
from covey.inference.metrics import METRICS, Metric
from covey.inference.scores import Score
from covey.model.description import describe
from covey.model.record import FitRecord
from covey.objectives.judging import (
    baseline_of,
    model_metric,
    ranking_top,
    unlearnt_columns,
    usual_metric,
)
from covey.store.model_file import ModelFile

INTERVAL_LEVEL = 0.9


class LabelledRows:
    """Labelled rows, in the terms of each model. Class labels are compared as text."""

    def __init__(
        self,
        files: list[ModelFile],
        data: str,
        reading: ReadOptions,
        setup: Setup,
        by: str | None = None,
    ) -> None:
        self._models = [file.model for file in files]
        self._setup = setup
        self._top = next(filter(None, map(ranking_top, self._models)), None)
        first = self._models[0]
        with open_table(data, reading_for(reading, *files)) as table:
            self.source = table.name
            self.y, rows = read_target(files, table, setup, by)
            roles = RowRoles(files, table, rows, setup)
            self._options = roles.options()
            self._X = [roles.features(model, self.y.name, by) for model in self._models]
            self._by = table.convert(rows, dict.fromkeys(table.find([by])))[:, 0] if by else None
        self.roles = roles.used
        self.remarks = roles.remarks
        self.positive: str | None = None
        self._labels: list[str] = []
        if is_classifier(first):
            self._settle_classes()
        elif setup.positive is not None:
            raise ValueError("--positive is for classes, and this model predicts numbers. Drop it.")
        self._outputs: dict[str, list[Any]] = {}
        names = ["The model"] if len(files) == 1 else ["The first model", "The second model"]
        for name, model, X in zip(names, self._models, self._X, strict=True):
            self._warn_if_seen(model, X, name)

    def usual_metrics(self) -> list[str]:
        """Return the metric of the first model's fit, and others that suit these rows."""
        if self._top:
            return ["ndcg"]
        if not self._labels:
            usual = ["rmse", "mae", "r2"]
        elif all(describe(model).has_probabilities for model in self._models):
            usual = ["log_loss", "accuracy"] + ["roc_auc"] * (self.y.n_unique() > 1)
        else:
            usual = ["accuracy", "balanced_accuracy"]
        usual += ["precision", "recall"] * (self.positive is not None)
        score = FitRecord.of(self._models[0]).cv_score
        own = usual_metric(self._models[0]) or (score.metric if score else "")
        if own == "pinball":  # The others would blame a quantile for not being the mean.
            usual = []
        if not self._labels and own.endswith("_deviance"):
            usual = ["gini"] * (self.y.n_unique() > 1) + ["rmse", "mae"]
        return list(dict.fromkeys([own, *usual] if own in METRICS else usual))

    def segments(self) -> dict[str, Any]:
        """Return the options of `covey.evaluate` for segments: their column, and any intervals."""
        model = self._models[0]
        if FitRecord.of(model).calibration is None:
            return {"by": self._by}
        with counts_ignored():  # The predictions warn of these rows.
            if not self._labels:
                intervals = model.predict_interval(self._X[0], INTERVAL_LEVEL)
            else:
                intervals = self._by_label(model, model.predict_set(self._X[0], INTERVAL_LEVEL))
        return {"by": self._by, "intervals": intervals}

    def run(self, function: Any, name: str, **options: Any) -> Any:
        """Call `covey.evaluate` or `covey.compare` with the predictions that a metric reads."""
        first = self._models[0]
        metric = model_metric(first, name, np.array(self._labels) if self._labels else None)
        if metric.is_of_queries and "groups" not in self._options:
            raise ValueError("ndcg needs each row's query. Give that column with --group.")
        method = "predict" if metric.reads in ("numbers", "labels") else "predict_proba"
        if method not in self._outputs:
            pairs = zip(self._models, self._X, strict=True)
            self._outputs[method] = [self._predict(model, method, X) for model, X in pairs]
        result = function(
            self.y,
            *self._outputs[method],
            name,
            labels=self._labels or None,
            pos_label=self.positive if metric.has_positive else None,
            quantile=metric.quantile if name == "pinball" else None,
            tweedie_power=metric.power if name == "tweedie_deviance" else None,
            k=self._top if metric.is_of_queries else None,
            confidence_level=self._setup.level,
            n_resamples=self._setup.resamples,
            random_state=self._setup.seed,
            **self._options,
            **options,
        )
        return self._with_own_baseline(result, metric) if isinstance(result, Score) else result

    def _warn_if_seen(self, model: Any, X: pl.DataFrame, name: str) -> None:
        y = self.y.to_numpy()
        classes = None
        if self._labels:
            own = dict(zip(label_texts(model.classes_), model.classes_.tolist(), strict=True))
            texts, y = np.unique(y, return_inverse=True)
            classes = np.array([own.get(text, text) for text in texts], object)
        overlap = row_overlap(model, TrainingData(X, y, classes, None, None, None, None, len(y)))
        if overlap.is_training_table or overlap.overlaps:
            some = "these rows" if overlap.found[overlap.checked].all() else "some of these rows"
            warn(f"{name} was fitted on {some}, so its score flatters it. Give rows that are new.")

    def _with_own_baseline(self, score: Score, metric: Metric) -> Score:
        """Let the baseline know the exposure and the offset, as the model does."""
        model = self._models[0]
        if not unlearnt_columns(model) or metric.is_of_queries or len(self._labels) > 2:
            return score
        weights = self._options.get("sample_weight")
        data = prepare(self._X[0], self.y, weights, classify=bool(self._labels))
        if self._labels:
            texts = label_texts(model.classes_)
            data = data.with_classes(np.array(texts))
            metric = model_metric(
                model, metric.name, model.classes_, texts.index(str(self.positive))
            )
        trivial = cast(np.ndarray, baseline_of(model, data))
        return replace(score, baseline=metric.score(data.y, trivial, data.weights))

    def _predict(self, model: Any, method: str, X: pl.DataFrame) -> Any:
        if not hasattr(model, method):
            raise ValueError("The model gives no probabilities. Use --metric accuracy, or f1.")
        output = getattr(model, method)(X)
        if method == "predict":
            return label_texts(output) if self._labels else output
        return self._by_label(model, output)

    def _by_label(self, model: Any, output: np.ndarray) -> np.ndarray:
        """Spread a column for each of a model's classes over those of all the labels."""
        spread = np.zeros((len(output), len(self._labels)), output.dtype)
        spread[:, list(map(self._labels.index, label_texts(model.classes_)))] = output
        return spread

    def _settle_classes(self) -> None:
        first = self._models[0]
        if self.y.dtype.is_numeric():  # Its 1.0 is the class 1.
            as_known = self.y.cast(label_values(first.classes_).dtype, strict=False)
            self.y = as_known if (as_known == self.y).all(ignore_nulls=False) else self.y
        self.y = self.y.cast(pl.String)
        known = sorted({label for model in self._models for label in label_texts(model.classes_)})
        strangers = self.y.alias("").filter(~self.y.alias("").is_in(known))
        names = strangers.unique().sort().to_list()
        if len(strangers) == len(self.y):
            raise ValueError(
                f"{quote(self.y.name)} holds {quote_all(names, 3)}, but the classes are "
                f"{quote_all(known, 5)}. Spell them alike, or choose another --target."
            )
        if names:
            warn(f"Classes that were not in training count as errors: {quote_all(names, 5)}.")
        self._labels = known + names
        positive = FitRecord.of(first).pos_label
        if self._setup.positive is not None:
            positive = find_label(self._setup.positive, first.classes_)
        elif positive is None and len(first.classes_) == 2:
            positive = first.classes_[1]
        self.positive = None if positive is None else label_texts(np.array([positive]))[0]
