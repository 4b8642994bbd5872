"""The gradient boosting classifier and regressor."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin

from covey.data.parameters import CALLABLE, NONE, Rule, one_of, real
from covey.data.training import TrainingData
from covey.ensembles.boosting.base import LABEL_RULES, GradientBoosting
from covey.model.accuracy import Classifier
from covey.model.dates import DATE_PARTS_DOCS
from covey.model.description import flat_if_single
from covey.model.estimator import require_fitted
from covey.objectives import losses
from covey.objectives.custom_loss import Custom
from covey.objectives.names import REGRESSION_LOSSES, named_loss, require_fitting
from covey.objectives.offsets import EXPOSURE_DOCS, OFFSET_DOCS

_LEVEL = real(0, 1, "neither")
_LEVELS = Rule(
    "a list of such numbers",
    lambda value: (
        isinstance(value, list | tuple | np.ndarray)
        and len(value) > 0
        and all(map(_LEVEL.allows, value))
    ),
)

SHARED_DOCS = f"""n_estimators : int or "auto", default="auto"
        The number of rounds, or the most if stopping early. With "auto" the number is found on
        held-out rows, and the other "auto" settings are chosen for accuracy. With a number, or
        without early stopping, they take the usual values of the field, given below in brackets.
    learning_rate : float or "auto", default="auto"
        The share of each Newton step that is taken (0.1).
    grow_policy : {{"leafwise", "depthwise", "symmetric", "auto"}}, default="auto"
        Split the leaf that gains most, a level at a time, or a whole level by one rule
        ("leafwise").
    max_leaf_nodes : int, None or "auto", default="auto"
        The most leaves in a tree (31 if leaf-wise, else no limit).
    max_depth : int, None or "auto", default="auto"
        The most splits above a leaf (no limit if leaf-wise, else 6).
    min_samples_leaf : int or "auto", default="auto"
        The fewest rows in a leaf (20, and fewer below 300 rows).
    min_child_weight : float, default=1e-3
        The least sum of hessians in a leaf.
    min_split_gain : float, default=0.0
        What a split must gain, as G²/H of its sides less that of its node.
    l1_regularization : float, default=0.0
        The penalty on a leaf's absolute value.
    l2_regularization : float or "auto", default="auto"
        The penalty on half its square (0).
    splitter : {{"best", "random", "auto"}}, default="auto"
        Whether a column offers its best threshold or a random one ("best").
    sampling : {{"uniform", "goss"}}, default="uniform"
        How a round draws its rows. With "goss", two thirds are those of largest gradient, and the
        rest are drawn at random and weighted up.
    subsample : float or "auto", default="auto"
        The share of the rows that a round draws (1, or 0.3 with "goss").
    thin_rows : bool, default=True
        From 8,192 rows, find a tree's splits on a weighted draw that favours the rows of large
        gradient, which is quicker and nearly as accurate. Its leaves are fitted to all the rows.
    max_features : float or "auto", default="auto"
        The share of its tree's columns that a split draws (1).
    max_features_per_tree : float or "auto", default="auto"
        The share of the columns that a tree draws (1).
    max_bins : int or "auto", default="auto"
        The most bins of a numeric column, up to 65,535 (255).
    bundle_features : bool, default=True
        Whether sparse columns that exclude each other share storage. The model is the same.
    categorical_features : "from_dtype", None or array-like, default="from_dtype"
        The categorical columns: names, positions or a mask. By default, those that hold text or
        categories.
    categorical_method : {{"split", "target", "auto"}}, default="auto"
        Split by sets of levels, or replace each level by its mean target in other rows ("split").
    categorical_smoothing : float or "auto", default="auto"
        The number of average rows added to each level, which keeps rare levels in check (10).
    {DATE_PARTS_DOCS}
    monotonic_cst : array-like or dict, optional
        For each column, 1 if predictions may only rise with it, -1 if only fall, else 0. A date
        that is constrained gets no parts.
    interaction_cst : list of lists, "pairwise" or "no_interactions", optional
        The sets of columns that may meet in a path. Unlisted columns form one more set.
    {OFFSET_DOCS}
    early_stopping : bool or "auto", default="auto"
        Whether to stop when held-out rows no longer gain, and cut the model at its best round.
        "auto" does unless ``n_estimators`` is given without ``X_val`` or any of the three settings
        after ``scoring``. If they are all left alone, a table of up to 50,000 rows is instead
        cross-validated, to choose the kind of tree and the rounds, and then fitted whole.
        False switches those three settings off.
    scoring : str or callable, default="loss"
        What the held-out rows are scored by: the loss, or a metric of `covey.evaluate`.
    validation_fraction : float, int or "auto", default="auto"
        The share or number of rows held out: by default a fifth, and from 10,000 rows a tenth.
    n_iter_no_change : int or "auto", default="auto"
        How many rounds without a gain end the fit; by default 2.5 over the learning rate.
    tol : float or "auto", default="auto"
        The least gain in score that counts (0).
    warm_start : bool, default=False
        Whether a new fit adds rounds to the last one, up to ``n_estimators``. Each "auto" stays
        what it became, and so does the seed.
    callback : callable, optional
        Called after each round with an object that has ``round``, ``train_loss`` and
        ``validation_loss``. If it returns True, the fit ends there.
    n_jobs : int, optional
        The number of threads; by default all usable cores. The model does not depend on it.
    random_state : int, Generator or None, default=None
        Seeds the samples, thresholds and inner split.
    verbose : int, default=0
        Whether to show progress bars on standard error.

    Attributes
    ----------
    n_iter_ : int
        The number of rounds in the model.
    params_ : dict
        The settings, with what each "auto" became.
    train_score_ : ndarray
        The score before the first round and after each, on at most 4,096 training rows. Losses
        are negated, so greater is better.
    validation_score_ : ndarray
        The same on the held-out rows, including the rounds past the best. Empty if there are none.
        After cross-validation, it is the winner's curve, stretched to the model's rounds.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the splits' gain.
    """


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingRegressor(RegressorMixin, GradientBoosting):
    """Gradient-boosted trees for a number.

    Parameters
    ----------
    loss : str or callable, default="squared_error"
        "squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie", or
        ``f(y, raw) -> (gradient, hessian)``, which must work on any subset of the rows.
    quantile : float or list of float, optional
        For "quantile", the level, or several for a column each. For "huber", the share of the
        residuals that count as squared (0.9).
    tweedie_power : float, optional
        For "tweedie", the power of the mean that the variance follows, from 1 to 2 (1.5).
    """

    __doc__ = f"{__doc__ or ''}{EXPOSURE_DOCS}\n    {SHARED_DOCS}"
    _rules: ClassVar[dict[str, Rule]] = {
        "loss": CALLABLE | one_of(*REGRESSION_LOSSES),
        "quantile": _LEVEL | _LEVELS | NONE,
        "tweedie_power": real(1, 2) | NONE,
    }

    loss: str | Callable[..., Any] = "squared_error"
    quantile: float | Sequence[float] | None = None
    tweedie_power: float | None = None
    exposure_column: Any = None

    @property
    def _exposure_column(self) -> Any:
        return self.exposure_column

    def _make_loss(self, data: TrainingData | None = None) -> losses.Loss:
        require_fitting(self.loss, self.quantile, self.tweedie_power)
        if _LEVELS.allows(self.quantile) and self.scoring != "loss":
            raise ValueError("Several quantiles can be scored only by scoring='loss'.")
        if callable(self.loss):
            return Custom(self.loss, losses.SquaredError())
        return named_loss(self.loss, self.quantile, self.tweedie_power, data)

    def predict(self, X: Any) -> np.ndarray:
        """Predict each row, with a column for each level if ``quantile`` is a list."""
        raw = self._raw_of_one_row(X)
        return self._description.predict(X) if raw is None else self.loss_.predict(raw)

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield what `predict` would return after each round."""
        return (self.loss_.predict(raw) for raw in self._staged_raw(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², or for a list of quantiles the mean share of their pinball loss explained."""
        require_fitted(self)
        if not (isinstance(self.loss_, losses.Pinball) and self.loss_.as_columns):
            return super().score(X, y, sample_weight)
        from sklearn.metrics import d2_pinball_score

        shares = [
            d2_pinball_score(y, column, sample_weight=sample_weight, alpha=level)
            for level, column in zip(self.loss_.levels, self.predict(X).T, strict=True)
        ]
        return float(np.mean(shares))


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingClassifier(Classifier, GradientBoosting):
    """Gradient-boosted trees for two or more classes.

    Parameters
    ----------
    loss : {"log_loss", "exponential"} or callable, default="log_loss"
        "exponential" is for two classes. ``f(y, raw) -> (gradient, hessian)`` is given each row's
        position in ``classes_``, and its log odds or, for more classes, a column for each.
    class_weight : dict, "balanced" or None, default=None
        A factor for the weights in each class.
    """

    __doc__ = (__doc__ or "") + SHARED_DOCS
    _rules: ClassVar[dict[str, Rule]] = {"loss": CALLABLE | one_of("log_loss", "exponential")}

    loss: str | Callable[..., Any] = "log_loss"
    class_weight: dict[Any, float] | str | None = None

    def _make_loss(self, data: TrainingData | None = None) -> losses.Loss:
        n_classes = len(self.classes_)
        if n_classes < 2:
            raise ValueError(
                f"y has only one class, {self.classes_.tolist()[0]!r}; two are needed."
            )
        if self.loss == "exponential":
            if n_classes > 2:
                raise ValueError(f"loss='exponential' is for two classes, but y has {n_classes}.")
            return losses.Exponential(2)
        log_loss = losses.LogLoss(n_classes)
        return Custom(self.loss, log_loss) if callable(self.loss) else log_loss

    def _labels(self, raw: np.ndarray) -> np.ndarray:
        return self.classes_.take(LABEL_RULES[raw.shape[1] > 1].apply(raw)[:, 0])

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the raw scores: one for each row if there are two classes, else one a class."""
        raw = self._raw_of_one_row(X)
        return self._description.decision_function(X) if raw is None else flat_if_single(raw)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each row's probability of each class, in the order of ``classes_``."""
        raw = self._raw_of_one_row(X)
        return self._description.output.outputs(X) if raw is None else self.loss_.predict(raw)

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's most probable class; in a tie, the first."""
        raw = self._raw_of_one_row(X)
        return self._description.predict(X) if raw is None else self._labels(raw)

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """Yield what `decision_function` would return after each round."""
        return map(flat_if_single, self._staged_raw(X))

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """Yield what `predict_proba` would return after each round."""
        return (self.loss_.predict(raw) for raw in self._staged_raw(X))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield what `predict` would return after each round."""
        return map(self._labels, self._staged_raw(X))
