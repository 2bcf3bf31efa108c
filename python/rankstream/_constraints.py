"""The monotone constraints that another library's model was trained with."""

from collections.abc import Collection, Mapping
from typing import Any

# As scikit-learn, XGBoost and CatBoost call them, and then LightGBM's other names.
KEYWORDS = ("monotonic_cst", "monotone_constraints", "monotone_constraint", "mc")


def _settings_of(model: Any) -> Mapping[str, Any]:
    model = getattr(model, "best_estimator_", model)
    if isinstance(own := getattr(model, "params", None), Mapping):
        return own
    return model.get_params() if hasattr(model, "get_params") else {}


def monotone_signs(model: Any, names: Collection[str]) -> dict[str | int, int]:
    """1 or -1, by a column's name or position. Digits are a position unless in `names`."""
    settings = _settings_of(model)
    signs: Any = next((settings[key] for key in KEYWORDS if settings.get(key) is not None), [])
    if isinstance(signs, str):
        parts = [part.strip() for part in signs.strip("()[] ").split(",") if part.strip()]
        signs = dict(part.rsplit(":", 1) for part in parts) if ":" in signs else parts
    found: dict[str | int, int] = {}
    for column, sign in signs.items() if isinstance(signs, Mapping) else enumerate(signs):
        if int(sign):
            found[int(column) if str(column).isdigit() and column not in names else column] = int(
                sign
            )
    for key, sign in ("increasing", 1), ("decreasing", -1):  # Our own estimators'.
        own = settings.get(key)
        if isinstance(own, str | list | tuple):
            found |= dict.fromkeys([own] if isinstance(own, str) else own, sign)
    return found
