"""Simulated surveys whose truth is known.

Sites are uniform on the unit square, covariates are standard normal, and the linear predictor is
η = intercept + covariates · coef + field. The columns of X are ``x``, ``y``, ``covariate_0``, …,
and last the exposure or the trials, if there are any.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.special import expit

from skspatial._types import Array
from skspatial.kernels import Matern
from skspatial.solvers.simulation import simulate_field

__all__ = ["make_binary", "make_binomial", "make_continuous", "make_counts"]

_Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None


def make_continuous(
    n_samples: int = 200,
    *,
    noise_sd: float = 0.3,
    kernel: Any = None,
    intercept: float = 0.0,
    coef: Sequence[float] = (),
    as_frame: bool = False,
    return_field: bool = False,
    random_state: _Seed = None,
) -> tuple[Any, ...]:
    """Simulate y ~ Normal(η, noise_sd).

    Parameters
    ----------
    n_samples : int, default=200
        Number of sites.
    noise_sd : float, default=0.3
        Standard deviation of the measurement noise.
    kernel : kernel, optional
        Covariance of the field, with a number for every parameter. The default is
        ``Matern(nu=1.5, range=0.3, sd=1.0)``.
    intercept : float, default=0.0
        Mean of the linear predictor.
    coef : sequence of float, default=()
        One coefficient for each covariate to simulate.
    as_frame : bool, default=False
        Return X as a pandas DataFrame and y as a Series.
    return_field : bool, default=False
        Also return the true field.
    random_state : int, Generator or RandomState, optional
        With equal seeds, the four simulators share their sites, covariates and field.

    Returns
    -------
    X : ndarray or DataFrame of shape (n_samples, 2 + len(coef))
    y : ndarray or Series of shape (n_samples,)
    field : ndarray of shape (n_samples,)
        Only with ``return_field=True``.

    Examples
    --------
    >>> X, y = make_continuous(50, coef=[2.0], random_state=0)
    >>> X.shape, y.shape
    ((50, 3), (50,))
    """
    if not noise_sd >= 0:
        raise ValueError(f"noise_sd must be zero or positive, not {noise_sd!r}.")
    survey = _survey(n_samples, kernel, intercept, coef, random_state)
    return survey.output(survey.rng.normal(survey.predictor, noise_sd), as_frame, return_field)


def make_counts(
    n_samples: int = 200,
    *,
    exposure: tuple[float, float] | None = (1.0, 10.0),
    kernel: Any = None,
    intercept: float = 0.0,
    coef: Sequence[float] = (),
    as_frame: bool = False,
    return_field: bool = False,
    random_state: _Seed = None,
) -> tuple[Any, ...]:
    """Simulate y ~ Poisson(exposure × exp(η)).

    The last column of X, ``exposure``, is uniform between the two given limits; ``exposure=None``
    leaves it out. Everything else is as in :func:`make_continuous`.
    """
    survey = _survey(n_samples, kernel, intercept, coef, random_state)
    expected = np.exp(survey.predictor)
    if exposure is not None:
        survey.columns["exposure"] = survey.rng.uniform(*_limits("exposure", exposure), n_samples)
        expected *= survey.columns["exposure"]
    return survey.output(survey.rng.poisson(expected), as_frame, return_field)


def make_binary(
    n_samples: int = 200,
    *,
    kernel: Any = None,
    intercept: float = 0.0,
    coef: Sequence[float] = (),
    as_frame: bool = False,
    return_field: bool = False,
    random_state: _Seed = None,
) -> tuple[Any, ...]:
    """Simulate y ~ Bernoulli(1 / (1 + exp(−η))), with the options of :func:`make_continuous`."""
    survey = _survey(n_samples, kernel, intercept, coef, random_state)
    return survey.output(survey.rng.binomial(1, expit(survey.predictor)), as_frame, return_field)


def make_binomial(
    n_samples: int = 200,
    *,
    trials: tuple[int, int] = (10, 50),
    kernel: Any = None,
    intercept: float = 0.0,
    coef: Sequence[float] = (),
    as_frame: bool = False,
    return_field: bool = False,
    random_state: _Seed = None,
) -> tuple[Any, ...]:
    """Simulate y ~ Binomial(trials, 1 / (1 + exp(−η))).

    The last column of X, ``trials``, is uniform on the whole numbers between the two given limits,
    inclusive. Everything else is as in :func:`make_continuous`.
    """
    survey = _survey(n_samples, kernel, intercept, coef, random_state)
    tested = survey.rng.integers(*_limits("trials", trials), n_samples, endpoint=True)
    survey.columns["trials"] = tested
    successes = survey.rng.binomial(tested, expit(survey.predictor))
    return survey.output(successes, as_frame, return_field)


@dataclass
class _Survey:
    """Everything but the response."""

    columns: dict[str, Array]
    field: Array
    predictor: Array
    rng: np.random.Generator

    def output(self, response: Array, as_frame: bool, return_field: bool) -> tuple[Any, ...]:
        if as_frame:
            import pandas as pd

            data = pd.DataFrame(self.columns), pd.Series(response, name="response")
        else:
            data = np.column_stack(list(self.columns.values())), response
        return (*data, self.field) if return_field else data


def _survey(
    n_samples: int, kernel: Any, intercept: float, coef: Sequence[float], seed: _Seed
) -> _Survey:
    if n_samples < 1:
        raise ValueError(f"n_samples must be at least 1, not {n_samples!r}.")
    if kernel is None:
        kernel = Matern(nu=1.5, range=0.3, sd=1.0)
    rng = np.random.default_rng(seed)  # type: ignore[arg-type]
    sites = rng.uniform(size=(n_samples, 2))
    field = simulate_field(kernel, sites, rng)
    covariates = rng.standard_normal((len(coef), n_samples))
    columns = {"x": sites[:, 0], "y": sites[:, 1]}
    columns |= {f"covariate_{index}": values for index, values in enumerate(covariates)}
    return _Survey(columns, field, intercept + np.asarray(coef) @ covariates + field, rng)


def _limits(name: str, limits: Any) -> tuple[Any, Any]:
    if np.shape(limits) != (2,) or not 0 < limits[0] <= limits[1] < np.inf:
        raise ValueError(f"{name} must be a pair with 0 < lowest <= highest, not {limits!r}.")
    return limits[0], limits[1]
