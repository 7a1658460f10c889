"""Student's t distribution.

SciPy has it, and the tests hold this to SciPy's values. But importing `scipy.special` took longer
than all the rest of a comparison.
"""

import math
from functools import lru_cache
from statistics import NormalDist

# With more degrees than this, the normal distribution errs less than lgamma's rounding does.
_NORMAL_DEGREES = 1e8
_PRECISION = 1e-13
_MOST_STEPS = 1000


def tails(t: float, degrees: float) -> float:
    """Returns the chance of lying further from zero than `t`, on either side."""
    if degrees > _NORMAL_DEGREES:
        return math.erfc(abs(t) / math.sqrt(2))
    odds = t * t / degrees
    if odds in (0, math.inf):
        return float(odds == 0)
    # The chance is the regularised incomplete beta function of x, with the parameters a and 1/2.
    a, x = degrees / 2, 1 / (1 + odds)
    front = math.exp(-a * math.log1p(odds) - _log_beta(a)) * math.sqrt(odds * x)
    if x < (a + 1) / (a + 2.5):
        return front / (a * _fraction(a, 0.5, x))
    return 1 - 2 * front / _fraction(0.5, a, odds * x)


@lru_cache(maxsize=1024)
def critical(chance: float, degrees: float) -> float:
    """Returns the t whose two tails hold this chance."""
    z = -NormalDist().inv_cdf(chance / 2)
    # Fisher's series gives a first guess, from which Newton's steps mostly need only one more.
    t = z + (z**3 + z) / (4 * degrees) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * degrees**2)
    t += (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * degrees**3)
    for _ in range(_MOST_STEPS if degrees <= _NORMAL_DEGREES else 0):
        log_density = -(degrees + 1) / 2 * math.log1p(t * t / degrees) - _log_beta(degrees / 2)
        step = (tails(t, degrees) - chance) * math.sqrt(degrees) / (2 * math.exp(log_density))
        t += step
        if abs(step) < 1e-5 * t:  # The remaining error is about the square of the step.
            break
    return t


def _log_beta(a: float) -> float:
    return math.lgamma(a) + math.lgamma(0.5) - math.lgamma(a + 0.5)


def _fraction(a: float, b: float, x: float) -> float:
    """Evaluates the continued fraction 1 + d1 / (1 + d2 / ...) of beta, by Lentz's method."""
    value, upper, lower = 1.0, 1.0, 0.0
    for n in range(1, _MOST_STEPS):
        m = n // 2
        d = (-(a + m) * (a + b + m) if n % 2 else m * (b - m)) * x / ((a + n - 1) * (a + n))
        upper, lower = 1 + d / upper, 1 / (1 + d * lower)
        value *= upper * lower
        if n % 2 and abs(upper * lower - 1) < _PRECISION:
            break
    return value
