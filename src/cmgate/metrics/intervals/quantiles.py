"""Quantiles of the beta and t distributions. SciPy is imported only where it is needed."""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
NORMAL = NormalDist()


def t_over_z(df: Floats | float, tail: float) -> Floats:
    """How many times as far out the t quantile is as the normal one."""
    df, tail = np.asarray(df, np.float64), min(tail, 0.4)  # both are 0 at one half
    z = NORMAL.inv_cdf(tail)
    # Fisher's expansion in 1 / df, which is within 1e-4 for the large ones.
    ratio = np.array(1 + (z**2 + 1) / (4 * df) + (5 * z**4 + 16 * z**2 + 3) / (96 * df**2))
    if (few := df < max(20, 4 * z**2)).any():
        from scipy.special import stdtrit

        distinct, position = np.unique(df[few].round(1), return_inverse=True)
        ratio[few] = stdtrit(distinct, tail)[position] / z
    return ratio


def beta_quantile(a: Floats, b: Floats, tail: float) -> Floats:
    z = NORMAL.inv_cdf(tail)
    large = np.minimum(a, b) >= max(200, 50 * z**2)
    quantiles = np.empty_like(a)
    quantiles[large] = _large_beta_quantile(a[large], b[large], z)
    if not large.all():
        from scipy.special import betaincinv

        # Small segments repeat the same few counts, and each quantile takes microseconds.
        shapes, position = np.unique(a[~large] + 1j * b[~large], return_inverse=True)
        quantiles[~large] = betaincinv(shapes.real, shapes.imag, tail)[position]
    return quantiles


def _large_beta_quantile(a: Floats, b: Floats, z: float) -> Floats:
    """Cornish-Fisher on the logit, whose cumulants are polygamma functions of the shapes.

    It is within 1e-7 of SciPy's, which is slow to import and slows as the shapes grow.
    """
    x, y = 1 / a, 1 / b
    mean = np.log(a / b) - (x - y) / 2 - (x**2 - y**2) / 12
    sd = np.sqrt(x + y + (x**2 + y**2) / 2 + (x**3 + y**3) / 6)
    g1 = (y**2 - x**2 + y**3 - x**3) / sd**3
    g2 = (2 * (x**3 + y**3) + 3 * (x**4 + y**4)) / sd**4
    g3 = 6 * (y**4 - x**4) / sd**5
    corrected = (
        z
        + g1 * (z**2 - 1) / 6
        + g2 * (z**3 - 3 * z) / 24
        - g1**2 * (2 * z**3 - 5 * z) / 36
        + g3 * (z**4 - 6 * z**2 + 3) / 120
        - g1 * g2 * (z**4 - 5 * z**2 + 2) / 24
        + g1**3 * (12 * z**4 - 53 * z**2 + 17) / 324
    )
    quantiles: Floats = 1 / (1 + np.exp(-mean - sd * corrected))
    return quantiles
