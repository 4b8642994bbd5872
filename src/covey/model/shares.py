"""The predictions of a classifier whose output is each class's share."""

from typing import Any

import numpy as np

from covey.model.accuracy import Classifier
from covey.model.description import Described


class ShareClassifier(Classifier, Described):
    """A tree, which has the shares of a leaf's rows, or a bag, which averages its members'."""

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each row's probability of each of ``classes_``; in a hard vote, its share."""
        return self._description.output.outputs(X)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self._description.output.outputs(X))

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's most probable label; in a tie, the first in ``classes_``."""
        return self._description.predict(X)
