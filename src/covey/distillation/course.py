"""`distill`: ask a teacher about many rows, fit a student to its answers, and compare the two.

A trial student comes first. Some given rows are kept from it to find the number of rounds, and
others to measure what it loses. The student that is returned then learns from all the rows.
"""

from copy import copy
from typing import Any

import numpy as np

from covey.data.containers import align_columns, as_table
from covey.data.display import counted, repr_listing
from covey.data.features import Features
from covey.data.parameters import integer, one_of
from covey.data.warnings import holding_out, warn
from covey.distillation.fidelity import Fidelity
from covey.distillation.intervals import inherited_intervals
from covey.distillation.students import AnyStudent
from covey.distillation.synthetic import splices
from covey.distillation.teacher import Lesson, Teacher
from covey.distillation.terms import student_for
from covey.ensembles.boosting.settings import is_auto
from covey.explain.probe import Probe, require_model
from covey.model.description import describe
from covey.model.estimator import check_parameters
from covey.model.intervals import AdaptiveIntervals
from covey.model.summarising import population_of
from covey.resampling.seeds import RandomState, resolve_seed

_FEWEST_ROWS = 20
_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 5000
_SYNTHETIC_A_ROW = 5
_SYNTHETIC_RANGE = (50_000, 200_000)
_MOST_SYNTHETIC_CELLS = 20_000_000
_MOST_ROUNDS = 1000
_FEWEST_ROUNDS = 100
_MOST_TREES = 3000  # Over two classes, a round has a tree for each.
_DISTANCE = 100  # The most rounds times the learning rate, so that fewer rounds take longer steps.
_RATES = (0.1, 0.3)
_PATIENCE = 100
_TREES = {"max_features": 0.5, "min_samples_leaf": 10, "l2_regularization": 1.0}


def distill(
    model: Any,
    X: Any,
    *,
    n_estimators: int | str = "auto",
    max_leaf_nodes: int = 63,
    n_synthetic: int | str = "auto",
    n_jobs: int | None = None,
    random_state: RandomState = None,
    verbose: int = 0,
) -> AnyStudent:
    """Fit one booster to imitate a larger model, which makes it small, fast and exportable.

    The booster learns the model's outputs for the rows of ``X``, and for synthetic rows that mix
    the cells of similar ones. It takes over the model's labels, threshold, loss, exposure, offset,
    bounds, constraints and prediction intervals. It does not read free text.

    Parameters
    ----------
    model : estimator
        A fitted regressor or classifier of any library: the teacher.
    X : table
        Rows like those to be predicted, such as the training rows. No target is needed.
    n_estimators : int or "auto", default="auto"
        The most rounds. "auto" is 1,000, and fewer for over three classes.
    max_leaf_nodes : int, default=63
        The most leaves in a tree.
    n_synthetic : int or "auto", default="auto"
        The number of synthetic rows. "auto" is five for each given row, from 50,000 to 200,000,
        and fewer if the table is very wide. Most of the time goes into predicting them.
    n_jobs : int, optional
        The booster's threads; by default all cores. The result does not depend on it.
    random_state : int, Generator or None, default=None
        Seeds the synthetic rows, the held-out rows and the trees.
    verbose : int, default=0
        Whether to show progress bars on standard error.

    Returns
    -------
    GradientBoostingRegressor or GradientBoostingClassifier
        A fitted subclass of one of them, whose ``fidelity_`` tells what was lost. Its
        contributions and its drift are measured against the rows of ``X``.
    """
    require_model(model)
    (integer(0) | one_of("auto")).check("n_synthetic", n_synthetic)
    integer(2).check("max_leaf_nodes", max_leaf_nodes)
    seed = resolve_seed(random_state)
    table = as_table(X)
    if (n_rows := table.shape[0]) < _FEWEST_ROWS:
        raise ValueError(
            f"The table has {counted(n_rows, 'row')}, and distilling needs at least "
            f"{_FEWEST_ROWS}. Give the rows that the model was fitted on, or many like them."
        )
    teacher = Teacher.of(Probe.of(model, table))
    student = student_for(
        model,
        teacher.features.schema,
        n_estimators=n_estimators,
        max_leaf_nodes=max_leaf_nodes,
        n_jobs=n_jobs,
        random_state=seed,
        verbose=verbose,
    )
    check_parameters(student)
    if unread := teacher.unread_names:
        warn(
            f"A booster does not read free text, so what the model learnt from "
            f"{repr_listing(unread)} is lost."
        )
    rng = np.random.default_rng(seed)
    n_made = _n_synthetic(teacher.features) if is_auto(n_synthetic) else int(n_synthetic)
    lesson = teacher.lesson(list(splices(teacher.features, n_made, rng)))
    with holding_out():
        _teach(student, teacher, lesson, rng.permutation(n_rows))
    schema = teacher.features.schema
    given = align_columns(table, schema.names, schema.n_columns, type(model).__name__)
    student.population_ = population_of(student, given, schema)
    return student


def _n_synthetic(features: Features) -> int:
    n_rows, width = features.shape
    if features.is_sparse:
        width = features.values.nnz // n_rows + 1
    wanted = int(np.clip(_SYNTHETIC_A_ROW * n_rows, *_SYNTHETIC_RANGE))
    return min(wanted, _MOST_SYNTHETIC_CELLS // width)


def _settings(student: AnyStudent, n_outputs: int) -> dict[str, Any]:
    n_rounds = int(np.clip(_MOST_TREES // n_outputs, _FEWEST_ROUNDS, _MOST_ROUNDS))
    if not is_auto(student.n_estimators):
        n_rounds = int(student.n_estimators)
    rate = float(np.clip(_DISTANCE / n_rounds, *_RATES))
    return _TREES | {"n_estimators": n_rounds, "learning_rate": rate, "n_iter_no_change": _PATIENCE}


def _teach(student: AnyStudent, teacher: Teacher, lesson: Lesson, order: np.ndarray) -> None:
    """Run the trial and then the fit. ``order`` shuffles the given rows."""
    n_held_out = min(round(_HELD_OUT_SHARE * len(order)), _MOST_HELD_OUT)
    held_out = order[:n_held_out]
    is_open = ~(np.isin(lesson.bases, held_out) | np.isin(lesson.donors, held_out))
    is_check = np.isin(lesson.bases, order[-n_held_out:])
    settings = _settings(student, lesson.outputs.shape[1])
    trial = copy(student)
    trial._imitate(lesson.where(is_open & ~is_check), lesson.where(is_open & is_check), settings)
    student._imitate(lesson, None, settings | {"n_estimators": trial.n_iter_})

    probe = teacher.probe.take(held_out)
    features = teacher.features.take(held_out)
    taught = lesson.outputs[held_out]
    learnt = describe(trial).output.outputs(features)
    agreement = None
    if probe.classes is not None:
        labels = np.ravel(probe.model.predict(probe.table))
        agreement = float(np.mean(labels == trial.predict(features)))
    student.fidelity_ = Fidelity.of(
        taught,
        learnt,
        agreement=agreement,
        n_given=len(order),
        n_synthetic=len(lesson.outputs) - len(order),
        unread=teacher.unread_names,
    )
    if isinstance(intervals := probe.record.calibration, AdaptiveIntervals):
        student.calibration_ = inherited_intervals(
            intervals, probe.table, features, taught[:, 0], learnt[:, 0]
        )
