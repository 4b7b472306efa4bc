"""The parameters that all four estimators take, and their checks."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

from sklearn.base import clone

from skspatial._component import Component
from skspatial._types import Setting
from skspatial.estimators.trend import DEGREES
from skspatial.kernels import Kernel, Matern

_CHOICES = {"trend": tuple(DEGREES), "inference": ("mcmc", "empirical_bayes")}


class Settings(Component):
    """Holds the shared parameters."""

    def __init__(
        self,
        kernel: Kernel | None,
        coords: Sequence[str | int] | None,
        metric: str,
        trend: str,
        intercept_prior: Setting,
        coef_prior: Setting,
        inference: str,
        n_neighbors: int | str | None,
        n_chains: int,
        n_draws: int | str,
        n_jobs: int | None,
        random_state: Any,
        verbose: bool,
    ) -> None:
        self.kernel = kernel
        self.coords = coords
        self.metric = metric
        self.trend = trend
        self.intercept_prior = intercept_prior
        self.coef_prior = coef_prior
        self.inference = inference
        self.n_neighbors = n_neighbors
        self.n_chains = n_chains
        self.n_draws = n_draws
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``kernel__nu`` and the like reach the default kernel too."""
        super().set_params(**{name: value for name, value in params.items() if "__" not in name})
        nested = {name: value for name, value in params.items() if "__" in name}
        for part, default in self._default_parts().items():
            if any(name.startswith(f"{part}__") for name in nested):
                # Work on a copy: the user's object may serve other estimators.
                given = getattr(self, part)
                setattr(self, part, default if given is None else clone(given))
        return super().set_params(**nested)

    def _default_parts(self) -> dict[str, Component]:
        """What ``None`` stands for, in each parameter that has parameters of its own."""
        return {"kernel": self._default_kernel(Matern())}

    def _default_kernel(self, field: Kernel) -> Kernel:
        """Complete the default kernel of the spatial field."""
        return field

    def _check_parameters(self) -> None:
        if not isinstance(self.kernel, Kernel | None):
            raise ValueError(f"kernel must come from skspatial.kernels, got {self.kernel!r}.")
        for name, choices in _CHOICES.items():
            if not _is_among(getattr(self, name), choices):
                raise ValueError(f"{name} must be one of {choices}, got {getattr(self, name)!r}.")
        counts = {
            "n_chains": (1, ()),
            "n_draws": (4, ("auto",)),
            "n_neighbors": (1, ("auto", None)),
        }
        for name, (least, words) in counts.items():
            value = getattr(self, name)
            if not (value >= least if _is_whole(value) else _is_among(value, words)):
                others = "".join(f" or {word!r}" for word in words)
                raise ValueError(
                    f"{name} must be an integer of at least {least}{others}, got {value!r}."
                )
        if not (self.n_jobs is None or (_is_whole(self.n_jobs) and self.n_jobs)):
            raise ValueError(f"n_jobs must be a non-zero integer or None, got {self.n_jobs!r}.")


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _is_among(value: object, words: tuple[str | None, ...]) -> bool:
    return isinstance(value, str | None) and value in words
