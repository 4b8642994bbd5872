"""What scikit-learn's ``set_…_request`` and ``set_output`` have set, which no parameter shows."""

from typing import Any

from sklearn import config_context
from sklearn.utils.metadata_routing import MetadataRequest

from covey.store.kind import Fields

SETTINGS = ("requests", "output")
_METHODS = ("fit", "predict", "predict_proba", "decision_function", "transform", "score")


def settings_of(model: Any) -> Fields:
    """Return the fields for those that were set."""
    fields = {}
    own = vars(model)
    if isinstance(request := own.get("_metadata_request"), MetadataRequest):
        by_method = {method: getattr(request, method).requests for method in _METHODS}
        fields["requests"] = {method: asked for method, asked in by_method.items() if asked}
    if output := own.get("_sklearn_output_config", {}).get("transform"):
        fields["output"] = output
    return fields


def restore_settings(model: Any, fields: Fields) -> None:
    """Undo `settings_of`."""
    for method, asked in fields.get("requests", {}).items():
        with config_context(enable_metadata_routing=True):
            getattr(model, f"set_{method}_request")(**asked)
    if "output" in fields:
        model.set_output(transform=fields["output"])
