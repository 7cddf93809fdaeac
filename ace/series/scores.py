"""Errors of forecasts, for each step ahead and pooled. Gaps in the truth are not scored."""

from typing import Any

import numpy as np


class Errors:
    """Running sums, so that no forecast is kept."""

    def __init__(self, horizon: int) -> None:
        self.sums = np.zeros((5, horizon))

    def add(self, forecast: np.ndarray, truth: np.ndarray) -> None:
        """Both are (horizon, ...)."""
        known, positive = np.isfinite(truth), truth > 0
        error = np.where(known, np.abs(forecast - truth), 0).astype(np.float64)
        relative = np.divide(error, truth, out=np.zeros_like(error), where=positive)
        self.sums += [part.reshape(len(truth), -1).sum(axis=1) for part in (known, error, error**2, positive, relative)]

    def summary(self) -> dict[str, Any]:
        by_step = [{"step": step, **_figures(*sums)} for step, sums in enumerate(self.sums.T.tolist(), 1)]
        return _figures(*self.sums.sum(axis=1).tolist()) | {"by_step": by_step}


def _figures(count: float, absolute: float, squared: float, positive: float, relative: float) -> dict[str, Any]:
    """MAPE is in percent, over the readings above zero. A figure that rests on nothing is None."""
    return {
        "mae": absolute / count if count else None,
        "rmse": (squared / count) ** 0.5 if count else None,
        "mape": 100 * relative / positive if positive else None,
    }
