"""A classifier's score, for labels of any type."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import ClassifierMixin

from covey.data.vectors import are_plain_labels, encode_labels, read_vector


class Classifier(ClassifierMixin):
    """scikit-learn's mixin, with a ``score`` that also takes intervals, periods and their like."""

    if TYPE_CHECKING:

        def predict(self, X: Any) -> np.ndarray:
            """Return the labels."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the weighted share of the rows of ``X`` that are predicted as ``y`` has them."""
        return accuracy(y, self.predict(X), sample_weight)


def accuracy(y: Any, predicted: np.ndarray, sample_weight: Any = None) -> float:
    """Return the weighted share of the labels that were predicted rightly."""
    from sklearn.metrics import accuracy_score

    if not are_plain_labels(predicted):
        both = np.concatenate([read_vector(y, "y", len(predicted)), predicted])
        y, predicted = encode_labels(both, "y")[1].reshape(2, -1)
    return float(accuracy_score(y, predicted, sample_weight=sample_weight))
