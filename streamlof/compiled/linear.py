"""Least squares on small matrices, without allocation."""

import numpy as np

from streamlof.compiled import step


@step
def sweep(matrix: np.ndarray, pivots: int) -> None:
    """Gauss-Jordan elimination of the first variables of a covariance matrix, in place.

    Their block becomes its inverse, and each later column holds the coefficients of that
    variable's regression on them.
    """
    for pivot in range(pivots):
        row = matrix[pivot]
        inverse, row[pivot] = 1 / row[pivot], 1.0
        for column in range(len(row)):
            row[column] *= inverse
        for other in range(len(matrix)):
            if other != pivot:
                target = matrix[other]
                factor, target[pivot] = target[pivot], 0.0
                for column in range(len(row)):
                    target[column] -= factor * row[column]
