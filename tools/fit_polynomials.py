"""Prints the coefficients of the library's polynomials, lowest power first, with each fit's largest weighted error."""

import math

import numpy as np

erfc = np.vectorize(math.erfc)


def minimax(variable, target, weight, terms):
    """Lawson's method: least squares, reweighted towards the worst points until the error is level."""
    system, wanted = np.vander(variable, terms, increasing=True) * weight[:, None], target * weight
    emphasis = np.ones_like(variable)
    for _ in range(300):
        root = np.sqrt(emphasis)
        coefficients = np.linalg.lstsq(system * root[:, None], wanted * root)[0]
        error = abs(system @ coefficients - wanted)
        emphasis *= error / (emphasis @ error)
    return coefficients, error.max()


def odd(function, x, terms):
    """P in `x + x**3 * P(x**2)`, for the least relative error."""
    return minimax(x * x, (function(x) - x) / x**3, x**3 / function(x), terms)


def fits():
    def between(low, high):
        return low + (high - low) * (np.arange(2000) + 0.5) / 2000

    x = between(0, 1.58)
    yield "sine", odd(np.sin, x, 4)
    yield "cosine", minimax(x * x, (np.cos(x) - 1) / x**2, x * x, 4)
    yield "tangent", odd(np.tan, between(0, 0.79), 6)
    yield "arcsine", odd(np.arcsin, between(0, 0.5), 4)
    x = between(0, 1)
    yield "arccosine", minimax(x, (np.arccos(x) / np.sqrt(1 - x) - np.pi / 2) / x, x, 6)
    yield "arctangent", odd(np.arctan, x, 7)
    x = between(-0.5, 0.5)
    yield "exp2", minimax(x, (2**x - 1) / x, x / (2**x - 1), 5)
    x = between(0.5**0.5 - 1, 2**0.5 - 1)
    yield "log2", minimax(x, np.log2(1 + x) / x, x / np.log2(1 + x), 8)
    x = between(0, 4)
    yield "erfc", minimax(x, np.log2(erfc(x)) / x, math.log(2) * x * (erfc(x) + 1e-4) / (1 - erfc(x)), 7)


if __name__ == "__main__":
    for name, (coefficients, error) in fits():
        print(f"{name} ({error:.1e}): ({', '.join(map(str, coefficients.astype(np.float32)))})")
