"""Saying why a model lacks an attribute that only some fits leave."""

from typing import Any

OUT_OF_BAG = ("oob_score_", "oob_curve_", "oob_prediction_", "oob_decision_function_")


class Absent:
    """A class's attribute that raises with the remedy. A model's own value hides it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if model is None:
            return self
        raise AttributeError(f"This {type(model).__name__} has no {self._name}. {_remedy(model)}")


def _remedy(model: Any) -> str:
    given = vars(model)
    if not any(name.endswith("_") for name in given):
        return "Call fit first."
    if "oob_score" not in given:
        return "Automatic models and stacks have one, as do bags and forests with oob_score=True."
    if "oob_score_" not in given:
        return "Fit it with oob_score=True."
    return (
        "Only a regressor has oob_prediction_, only a classifier has oob_decision_function_, "
        "and a model file keeps neither."
    )
