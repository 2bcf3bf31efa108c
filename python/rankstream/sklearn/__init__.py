"""`rankstream.fit` as estimators, and stand-ins for MLPClassifier and MLPRegressor."""

try:
    from sklearn.utils.validation import validate_data as _validate_data  # noqa: F401
except ImportError as failure:
    raise ImportError(
        "rankstream.sklearn needs scikit-learn 1.6 or later: pip install 'rankstream[sklearn]'."
    ) from failure

from rankstream.sklearn._classifier import StreamedMLPClassifier
from rankstream.sklearn._ensembles import StreamedClassifier, StreamedRegressor
from rankstream.sklearn._regressor import StreamedMLPRegressor

__all__ = [
    "StreamedClassifier",
    "StreamedMLPClassifier",
    "StreamedMLPRegressor",
    "StreamedRegressor",
]

for _name in __all__:
    globals()[_name].__module__ = __name__
