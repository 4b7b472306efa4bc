import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import (
    assert_mean,
    assert_moments,
    assert_recovers,
    draw_normal,
    exponential,
    grid,
)
from scipy import special, stats

from skspatial import (
    BayesianKrigingRegressor,
    PoissonRegressor,
    SpatialGLMMClassifier,
    SpatialGLMMRegressor,
)
from skspatial.families import (
    Binomial,
    Family,
    Gamma,
    Gaussian,
    NegativeBinomial,
    Poisson,
    StudentT,
    Tweedie,
)
from skspatial.kernels import Exponential, Matern, White

RANGE, SD = stats.lognorm(0.7, scale=1.5), stats.gamma(4, scale=0.2)


@pytest.mark.parametrize("n_neighbors", [None, 15])
def test_gaussian_family_agrees_with_kriging(n_neighbors):
    """Under Vecchia, the sites lie on a line, where both approximations are all but exact."""
    rng = np.random.default_rng(0)
    X, new = np.split(rng.uniform(size=(65, 3)) * [5, n_neighbors is None, 1], [60])
    X[:, :2] = X[:30, :2].repeat(2, axis=0)
    y = draw_normal(exponential(X[:, :2], X[:, :2], 1.5, 1) + 0.16 * np.eye(60), rng) + X[:, 2]
    noise, prior = stats.expon(scale=0.5), stats.norm(0, 3)
    options = {"intercept_prior": prior, "coef_prior": prior, "random_state": 0}
    exact = BayesianKrigingRegressor(
        Exponential(RANGE, SD), noise_sd=noise, n_draws=1000, **options
    )
    options |= {"n_neighbors": n_neighbors, "n_draws": 300}
    latent = SpatialGLMMRegressor(Exponential(RANGE, SD), family=Gaussian(noise), **options)
    exact.fit(X, y), latent.fit(X, y)
    for name, draws in exact.posterior_.items():
        found = latent.posterior_[name].reshape(4, -1)
        assert_moments(found, draws.ravel(), np.zeros(draws.size))
    for kind in ("observation", "mean", "field"):
        expected, found = (m.predict_distribution(new, kind=kind) for m in (exact, latent))
        # Some 450 field draws leave an error of at most 0.05 sds.
        assert np.abs((found.mean() - expected.mean()) / expected.std()).max() < 0.2
        assert_allclose(found.std(), expected.std(), rtol=0.15)


@pytest.mark.parametrize("n_neighbors", [None, 2])
@pytest.mark.parametrize("binary", [False, True], ids=["poisson", "binary"])
def test_posterior_equals_quadrature(binary, n_neighbors):
    sites, totals, rows = np.array([[0, 0], [0.5, 0], [0, 1.0]]), np.array([0, 2, 6]), 6
    X = sites.repeat(rows, axis=0)
    y = (np.arange(rows) < totals[:, None]).ravel() * (1 if binary else 2)
    model = (SpatialGLMMClassifier if binary else PoissonRegressor)(Exponential(RANGE, SD))
    model.set_params(intercept_prior=stats.norm(-0.5, 1), n_neighbors=n_neighbors, n_draws=300)
    model.set_params(random_state=0).fit(X, y)

    # Sum over a lattice of the three sites' η, at each node of the priors' quantiles.
    eta = np.column_stack(grid(*[np.arange(-7, 5, 0.25)] * 3))
    if binary:
        fits = stats.binom.logpmf(totals, rows, special.expit(eta)).sum(axis=1)
    else:
        fits = stats.poisson.logpmf(2 * totals, rows * np.exp(eta)).sum(axis=1)
    eta, fits = eta[fits > -18], fits[fits > -18]
    nodes, weights = special.roots_sh_legendre(16)
    ranges, sds = grid(RANGE.ppf(nodes), SD.ppf(nodes))
    covariances = exponential(sites, sites, ranges[:, None, None], sds[:, None, None]) + 1
    joint = fits + [stats.multivariate_normal([-0.5] * 3, c).logpdf(eta) for c in covariances]
    joint += sum(grid(np.log(weights), np.log(weights)))[:, None]
    for name, values in {"range": ranges, "sd": sds}.items():
        assert_moments(np.log(model.posterior_[name]), np.log(values), special.logsumexp(joint, 1))
    shares = special.softmax(joint)
    pulls = np.linalg.inv(covariances).sum(axis=2) @ (eta + 0.5).T
    assert_mean(model.posterior_["intercept"], np.sum(shares * pulls) - 0.5)

    means, shares = (special.expit if binary else np.exp)(eta), shares.sum(axis=0)
    sd = np.sqrt(shares @ means**2 - (shares @ means) ** 2)
    found = model.predict_distribution(sites, kind="mean")
    assert np.abs((found.mean() - shares @ means) / sd).max() < 0.2
    assert_allclose(found.std(), sd, rtol=0.2)


class Geometric(Family):
    link = "log"

    def distribution(self, mean, size):
        return stats.nbinom(1, 1 / (1 + mean))


def tweedie(eta, rng):
    """A Poisson number of gamma amounts, with dispersion 1 and power 1.5."""
    root = np.exp(eta / 2)
    return rng.gamma(rng.poisson(2 * root), root / 2)


CASES = {
    "poisson": (Poisson(), lambda eta, rng: rng.poisson(np.exp(eta)), {}),
    "logit": (Binomial(), lambda eta, rng: eta > rng.logistic(size=eta.shape), {}),
    "probit": (Binomial("probit"), lambda eta, rng: eta > rng.normal(size=eta.shape), {}),
    "cloglog": (Binomial("cloglog"), lambda eta, rng: rng.poisson(np.exp(eta)) > 0, {}),
    "negative binomial": (
        NegativeBinomial(),
        lambda eta, rng: rng.poisson(rng.gamma(2, np.exp(eta) / 2)),
        {"dispersion": 0.5},
    ),
    "gamma": (Gamma(), lambda eta, rng: rng.gamma(4, np.exp(eta) / 4), {"dispersion": 0.25}),
    "tweedie": (Tweedie(), tweedie, {"power": 1.5}),
    "student": (
        StudentT(),
        lambda eta, rng: eta + 0.4 * rng.standard_t(4, eta.shape),
        {"noise_sd": 0.4, "df": 4},
    ),
    "user's": (Geometric(), lambda eta, rng: rng.geometric(special.expit(-eta)) - 1, {}),
}


@pytest.mark.parametrize("case", CASES)
def test_family_recovers_simulated_parameters(case):
    family, respond, truths = CASES[case]
    rng = np.random.default_rng(1)
    sites, covariate = rng.uniform(size=(80, 2)), rng.normal(size=800)
    field = draw_normal(exponential(sites, sites, 0.3, 0.8), rng)
    y = respond(0.3 + 0.6 * covariate + field.repeat(10), rng) * 1.0
    X = np.column_stack([sites.repeat(10, axis=0), covariate])
    model = SpatialGLMMRegressor(Exponential(), family=family, n_draws=100, random_state=0).fit(
        X, y
    )
    assert_recovers(model.posterior_["coef"], 0.6, 0.12)
    assert_recovers(model.posterior_["intercept"], 0.3, 0.8)
    assert_recovers(np.log(model.posterior_["range"]), np.log(0.3), 0.9)
    for name, truth in (truths | {"sd": 0.8}).items():
        assert_recovers(np.log(model.posterior_[name]), np.log(truth), 0.35)
    assert np.corrcoef(model.predict_distribution(X[::10], kind="field").mean(), field)[0, 1] > 0.7


@pytest.mark.parametrize("n_neighbors", [None, 5])
def test_white_alone_is_the_ordinary_glmm(n_neighbors):
    rng = np.random.default_rng(2)
    sites, hours = rng.uniform(size=(40, 2)), rng.uniform(1, 4, 40)
    y = rng.poisson(hours * np.exp(0.7 * rng.normal(size=40)))
    options = {"exposure": 2, "intercept_prior": 0, "n_neighbors": n_neighbors, "random_state": 0}
    model = PoissonRegressor(White(SD), **options).fit(np.column_stack([sites, hours]), y)
    sds, (nodes, weights) = np.linspace(0.05, 2, 80), special.roots_hermitenorm(150)
    fits = stats.poisson.pmf(y[:, None, None], hours[:, None, None] * np.exp(sds[:, None] * nodes))
    heights = np.log(fits @ weights).sum(axis=0) + SD.logpdf(sds)
    assert_moments(model.posterior_["sd"], sds, heights)
    # However near, a new site learns nothing from an old one.
    mean, sd = model.predict_distribution([[*sites[0] + 1e-4, 1]], kind="field").mean_and_std()
    assert mean == pytest.approx(0, abs=1e-8)
    assert sd == pytest.approx(np.sqrt(special.softmax(heights) @ sds**2), rel=0.05)


@pytest.mark.parametrize("n_neighbors", [None, 15])
def test_site_effects_are_told_from_the_field(n_neighbors):
    rng = np.random.default_rng(3)
    sites = rng.uniform(size=(200, 2))
    scaled = np.sqrt(12) / 0.5 * np.linalg.norm(sites[:, None] - sites, axis=2)
    eta = 2 + draw_normal((1 + scaled) * np.exp(-scaled) + 0.25 * np.eye(200), rng)
    model = PoissonRegressor(Matern(1.5) + White(), n_neighbors=n_neighbors, random_state=0)
    model.fit(sites, rng.poisson(np.exp(eta)))
    for name, truth in {"k1__range": 0.5, "k1__sd": 1, "k2__sd": 0.5}.items():
        assert_recovers(np.log(model.posterior_[name]), np.log(truth), 0.45)
