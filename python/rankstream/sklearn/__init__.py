"""Estimators that stand in for scikit-learn's MLPClassifier and MLPRegressor."""

try:
    from sklearn.utils.validation import validate_data as _validate_data  # noqa: F401
except ImportError as failure:
    raise ImportError(
        "rankstream.sklearn needs scikit-learn 1.6 or later: pip install 'rankstream[sklearn]'."
    ) from failure

from rankstream.sklearn._classifier import StreamedMLPClassifier
from rankstream.sklearn._regressor import StreamedMLPRegressor

__all__ = ["StreamedMLPClassifier", "StreamedMLPRegressor"]

StreamedMLPClassifier.__module__ = StreamedMLPRegressor.__module__ = __name__
