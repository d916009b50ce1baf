"""Fits that libraries compute. They are slow to import, and a plain score needs neither."""

from collections.abc import Sequence


def never_rising(values: Sequence[float], weights: Sequence[float]) -> list[float]:
    """The closest values that never rise, so they cross any level only once."""
    from scipy.optimize import isotonic_regression

    return list(isotonic_regression(values, weights=weights, increasing=False).x.tolist())


def agreement(ones: Sequence[str], others: Sequence[str]) -> tuple[float, float | None]:
    """The share of equal rulings, and Cohen's kappa, which is undefined if all are the same."""
    from sklearn.metrics import cohen_kappa_score

    share = sum(one == other for one, other in zip(ones, others, strict=True)) / len(ones)
    return share, float(cohen_kappa_score(ones, others)) if len({*ones, *others}) > 1 else None
