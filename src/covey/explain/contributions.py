"""Shapley values: each column's share in how far a row's prediction is from the usual one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covey._parallel import resolve_jobs
from covey.data.display import counted, repr_listing, shortened
from covey.data.features import Features, float_columns
from covey.data.parameters import integer, one_of
from covey.data.warnings import holding_out
from covey.explain.background import against_rows, plan
from covey.explain.decoding import cell_values
from covey.explain.parts import Part
from covey.explain.population import Explainer
from covey.explain.probe import Probe
from covey.explain.reasons import Reasons, largest
from covey.explain.text import Tabular, cell_text, output_names, value_texts
from covey.model.description import Description, describe
from covey.resampling.seeds import RandomState, resolve_seed

_MOST_PRINTED = 30
_WIDEST_CELL = 40
_METHODS = {
    "tree": "Exact Shapley values (TreeSHAP)",
    "propagation": "Found in the trees and curves, against {}, and passed on to the output",
    "sampling": "Shapley values, estimated by sampling against {}",
    "mixed": "Found in the trees and curves, and for the other members sampled against {}",
}


@dataclass(frozen=True, eq=False, repr=False)
class Contributions(Tabular):
    """What each column adds to each row's output. It prints as a summary.

    ``base + values.sum(axis=1)`` is ``output``, up to rounding, by any method.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_columns) or (n_rows, n_columns, n_outputs)
        The contributions. More than two classes, or several targets or quantiles, add an axis.
    base : float or ndarray of shape (n_outputs,)
        The output when no column is known.
    output : ndarray of shape (n_rows,) or (n_rows, n_outputs)
        What is explained.
    scale : {"prediction", "probability", "raw score", "vote"}
        What that is. Raw scores are a booster's or AdaBoost's, before they become predictions. The
        vote of a classifier with no probabilities is 1 for the class that it predicts, else 0.
    columns : tuple of str
        The columns' names, in the model's order.
    classes : ndarray or None
        The classes that the outputs are for; of two, just the second.
    method : {"tree", "propagation", "sampling", "mixed"}
        Exact TreeSHAP; the shares of trees and curves, passed through what follows them with no
        sampling; an estimate from samples; or sampling for only some members.
    standard_error : ndarray or None
        The noise that sampling left in each of ``values``, on the large side; None without any.
    """

    values: np.ndarray
    base: Any
    output: np.ndarray
    scale: str
    columns: tuple[str, ...]
    classes: np.ndarray | None
    method: str
    standard_error: np.ndarray | None
    _features: Features
    _background: str
    _labels: np.ndarray | None = None

    def to_dict(self) -> dict[str, list[Any]]:
        """Return the values by column, ready for a data frame; for several outputs, as name_key."""
        table = {}
        for name, values in zip(self.columns, self.values.swapaxes(0, 1), strict=True):
            if values.ndim == 1:
                table[name] = values.tolist()
            else:
                names = output_names(name, self.classes, values.shape[1])
                table.update(zip(names, values.T.tolist(), strict=True))
        return table

    def top(self, k: int = 3, *, label: Any = None) -> Reasons:
        """Return each row's ``k`` largest contributions, whether up or down.

        Parameters
        ----------
        k : int, default=3
            How many columns to name, if the model has so many.
        label : optional
            The class, or the number of the output, that they move. By default the second of two
            classes, or the likeliest of more.

        Returns
        -------
        Reasons
        """
        integer(1).check("k", k)
        values = self.values.reshape(len(self.values), len(self.columns), -1)
        keys = list(range(values.shape[2])) if self._labels is None else self._labels.tolist()
        if label is not None and label not in keys:
            raise ValueError(f"label={label!r} is not among {repr_listing(keys, 10)}.")
        if self._labels is not None and len(keys) == 2:
            values = np.dstack([-values, values])
        elif label is None and len(keys) > 1:
            if self._labels is None:
                raise ValueError(f"The model has {len(keys)} outputs. Give one's number as label.")
            likeliest = values[np.arange(len(values)), :, self.output.argmax(axis=1)]
            return largest(likeliest, self.columns, k, _subject(self.scale, keys))
        at = len(keys) - 1 if label is None else keys.index(label)
        subject = _subject(self.scale, keys, label)
        return largest(values[..., at], self.columns, k, subject)

    def to_shap(self) -> Any:
        """Return a ``shap.Explanation``, for the plots of that package, which must be installed."""
        import shap

        features = self._features
        positions = np.arange(len(self.columns))
        shown = np.empty(features.shape, object)
        for at, column in enumerate(features.schema.columns):
            cells = cell_values(column, features.column(at))
            if column.kind != "number":
                cells = np.array([shortened(text, _WIDEST_CELL) for text in value_texts(cells)])
            shown[:, at] = cells
        classes = self.classes if self.values.ndim == 3 else None
        return shap.Explanation(
            self.values,
            base_values=np.broadcast_to(self.base, self.output.shape).copy(),
            data=np.column_stack(list(float_columns(features, positions))),
            display_data=shown,
            feature_names=list(self.columns),
            output_names=None if classes is None else list(map(str, classes)),
        )

    def cells(self) -> list[list[str]]:
        """Return the largest columns as rows of text, after a header."""
        flat = self.values.swapaxes(0, 1).reshape(len(self.columns), -1)
        sizes = np.abs(flat).mean(axis=1)
        order = np.argsort(-sizes, kind="stable")[:_MOST_PRINTED].tolist()
        if flat.shape[1] == 1:
            rows = (
                [self.columns[j], cell_text(self._features, 0, j), f"{flat[j, 0]:+.4g}"]
                for j in order
            )
            return [["column", "value", "contribution"], *rows]
        figures = np.column_stack([sizes, flat.min(axis=1), flat.max(axis=1)])
        rows = ([self.columns[j], *(f"{x:z.4g}" for x in figures[j])] for j in order)
        return [["column", "mean size", "least", "greatest"], *rows]

    def _title(self) -> str:
        n_rows = len(self.values)
        is_single = self.values.ndim == 2
        what = self.scale
        if self.classes is not None:
            what += f" of {self.classes.tolist()[0]!r}" if is_single else " of each class"
        base = f", from a base of {self.base:.6g}" if is_single else ""
        return f"Contributions to the {what} for {counted(n_rows, 'row')}{base}"

    def _footnotes(self) -> tuple[str, ...]:
        n_more = len(self.columns) - _MOST_PRINTED
        method = _METHODS[self.method].format(self._background)
        return (*[f"and {n_more:,} more columns"] * (n_more > 0), f"{method}.")


def explained_rows(result: Contributions) -> Features:
    """Return the rows that were explained, for a figure to show their values."""
    return result._features


def contributions(
    model: Any,
    X: Any,
    *,
    background: Any = None,
    n_samples: int | str = "auto",
    n_jobs: int | None = None,
    random_state: RandomState = 0,
) -> Contributions:
    """Share out each row's prediction among its columns, by their Shapley values.

    A covey model is explained against its training population, of which it keeps a summary, so a
    row's values are the same in any batch. Sums of trees are exact, and only what cannot be seen
    into is sampled. A model with no summary, such as another library's, is sampled against the
    rows of ``X``. The result's ``method`` tells what was done.

    Parameters
    ----------
    model : fitted estimator
        Of covey or any other library.
    X : table, dict or list of dicts
        The rows to explain.
    background : table, optional
        The rows to compare with. If given, the whole model is explained by sampling against them,
        trees too. A model with no summary needs it if ``X`` has fewer than 20 rows.
    n_samples : int or "auto", default="auto"
        How many background rows sampling starts from. Each costs two predictions for each cell of
        ``X``, and four times as many halve the noise. "auto" is 64, or beyond 150 columns down
        to 8. Against other rows, each row of a long table gets only a share of those, of 4 at
        least. Against the training population, "auto" goes on until a row's three largest values
        are in a clear order.
    n_jobs : int, optional
        The threads that explain trees; by default every core. The result does not depend on it.
    random_state : int, Generator or None, default=0
        Seeds the sampling.

    Returns
    -------
    Contributions
        With ``values`` and ``base``, which add up to each row's ``output``.
    """
    (integer(2) | one_of("auto")).check("n_samples", n_samples)
    probe = Probe.of(model, X)
    n_threads = resolve_jobs(n_jobs)
    seed = resolve_seed(random_state)
    whole = _whole(probe)
    population = probe.record.population
    explainer = population and Explainer(probe, population, whole, n_samples, n_threads, seed)
    if background is None and plan(whole)[1] and explainer and explainer.is_possible():
        found = explainer.explain()
    else:
        found = against_rows(probe, whole, background, n_samples, n_threads, seed)
    output, base, values = found.shares
    only = 0 if len(base) == 1 else slice(None)
    classes = probe.classes
    return Contributions(
        np.ascontiguousarray(values.swapaxes(0, 1)[..., only]),
        float(base[0]) if only == 0 else base,
        output[:, only],
        _scale(describe(model)),
        tuple(probe.names),
        classes[1:] if classes is not None and len(classes) == 2 else classes,
        found.method,
        None if found.errors is None else found.errors.swapaxes(0, 1)[..., only],
        probe.features.take(np.arange(probe.n_rows)),  # a copy, as the caller's may change
        found.against,
        classes,
    )


def is_sum_of_trees(model: Any, X: Any) -> bool:
    """Tell whether a model is explained with no other rows, and no summary of any."""
    return not plan(_whole(Probe.of(model, X)))[1]


def subject_of_reasons(model: Any) -> str:
    """Name what `Contributions.top` explains by default, of classes or of one number."""
    description = describe(model)
    classes = description.classes
    return _subject(_scale(description), [0] if classes is None else classes.tolist())


def _subject(scale: str, keys: list[Any], label: Any = None) -> str:
    if len(keys) == 1:
        return scale
    if label is None and len(keys) > 2:
        return f"{scale} of the likeliest class"
    return f"{scale} of {keys[-1 if label is None else keys.index(label)]!r}"


def _whole(probe: Probe) -> Part:
    """Return what is explained: the raw scores if there are any, and of two classes the second."""
    description = describe(probe.model)
    root = description.raw or description.output
    with holding_out():
        readout = np.eye(root.outputs(probe.take(np.arange(1)).table).shape[1])
    if probe.classes is not None and len(probe.classes) == 2:
        readout = readout[:, -1:]
    return Part(root, readout, np.arange(probe.features.shape[1]))


def _scale(description: Description) -> str:
    if description.raw is not None:
        return "raw score"
    if description.classes is None:
        return "prediction"
    return "probability" if description.has_probabilities else "vote"
