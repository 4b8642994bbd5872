import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from covey.data.columns import to_floats
from covey.data.parameters import integer, one_of
from covey.model.estimator import TableEstimator, atomic_fit


def dense(features):
    columns = [to_floats(features.column(j)) for j in range(features.shape[1])]
    return np.nan_to_num(np.column_stack(columns).astype(float), posinf=0, neginf=0)


class Nearest(TableEstimator):
    _rules: ClassVar = {"power": integer(1) | one_of("auto")}

    def __init__(self, power="auto", categorical_features="from_dtype", failure=None):
        self.power = power
        self.categorical_features = categorical_features
        self.failure = failure

    @atomic_fit
    def fit(self, X, y, sample_weight=None):
        data = self._prepare(X, y, sample_weight)
        self.rows_ = dense(data.features)
        if self.failure:
            raise self.failure
        self.labels_ = data.labels
        return self

    def predict(self, X):
        gaps = dense(self._read(X))[:, None] - self.rows_
        return self.labels_[np.abs(gaps).sum(axis=2).argmin(axis=1)]


class NearestClassifier(ClassifierMixin, Nearest):
    pass


class NearestRegressor(RegressorMixin, Nearest):
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class Wrapper(ClassifierMixin, TableEstimator):
    def __init__(self, member):
        self.member = member

    @atomic_fit
    def fit(self, X, y, sample_weight=None):
        data = self._prepare(X, y, sample_weight, encode=False)
        self.member_ = self.member.fit(data.X, data.labels)
        return self

    def predict(self, X):
        return self.member_.predict(self._read(X))


@parametrize_with_checks([NearestClassifier(), NearestRegressor()])
def test_subclasses_pass_scikit_learns_checks(estimator, check):
    check(estimator)


FRAME = pd.DataFrame({"a": [0.0, 1, 2, 3], "b": list("xxyy")})


@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
def test_a_failed_fit_changes_nothing(failure):
    model = NearestClassifier(failure=failure)
    with pytest.raises(failure):
        model.fit(FRAME, list("ppqq"))
    with pytest.raises(NotFittedError):
        model.predict(FRAME)
    model.set_params(failure=None).fit(FRAME, list("ppqq")).set_params(failure=failure)
    with pytest.raises(failure):
        model.fit(np.eye(3), [1, 2, 3])
    assert model.predict(FRAME).tolist() == list("ppqq")
    assert model.feature_names_in_.tolist() == ["a", "b"]


def test_a_second_fit_forgets_the_first():
    model = NearestRegressor().fit(FRAME, range(4)).fit(np.eye(3), range(3))
    assert not hasattr(model, "feature_names_in_")
    assert pickle.loads(pickle.dumps(model)).n_features_in_ == 3


def test_a_bad_parameter_is_named_with_what_it_may_be():
    with pytest.raises(ValueError, match="power must be an integer of at least 1 or 'auto', not 0"):
        NearestRegressor(power=0).fit(FRAME, range(4))


def test_texts_pass_through_to_a_member():
    texts = ["good film", "bad film", "good book", "bad book", "junk"]
    model = Wrapper(make_pipeline(CountVectorizer(), LogisticRegression()))
    model.fit(texts, ["+", "-", "+", "-", "?"], sample_weight=[1, 1, 1, 1, 0])
    assert model.predict(["good", "bad"]).tolist() == ["+", "-"]
    assert model.classes_.tolist() == ["+", "-"]


def test_a_members_columns_are_aligned_by_name():
    frame = FRAME.assign(b=[5.0, 5, 1, 1])
    model = Wrapper(LogisticRegression()).fit(frame, [0, 0, 1, 1])
    assert model.predict(frame.assign(id=list("klmn"))[["id", "b", "a"]]).tolist() == [0, 0, 1, 1]
