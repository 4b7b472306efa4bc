# Usage: Rscript spbayes.R problem.json answer.json
suppressMessages(library(spBayes))
sink(nullfile())
paths <- commandArgs(trailingOnly = TRUE)
problem <- jsonlite::fromJSON(paths[1])
# The compiled code refuses integers.
problem <- lapply(problem, function(value) if (is.integer(value)) value + 0 else value)
y <- problem$y
design <- problem$design
coords <- problem$sites[problem$site_of_row + 1, ]
n_coef <- ncol(design)
iterations <- problem$tune + problem$draws
kept <- (problem$tune + 1):iterations

# spBayes has only a uniform prior for the decay phi = 2 / range, which here spans the central 98%
# of our range prior, and only inverse gamma priors for variances.
priors <- list(
  beta.Norm = list(rep(0, n_coef), diag(problem$coef_sd^2, n_coef)),
  phi.Unif = 2 * qexp(c(0.01, 0.99), problem$range_scale),
  sigma.sq.IG = c(2, problem$sd_scale^2)
)
decay <- 2 / problem$range_scale

# The step sizes are the best of eight settings tried on meuse. Recovering beta costs a
# factorisation a draw, so only every fifth of these slowly mixing draws is kept.
gaussian_chain <- function() {
  variance <- var(lm.fit(design, y)$residuals) / 2
  fit <- spLM(
    y ~ design - 1, coords = coords, cov.model = "exponential", verbose = FALSE,
    starting = list(phi = decay, sigma.sq = variance, tau.sq = variance),
    tuning = list(phi = 0.8, sigma.sq = 0.25, tau.sq = 0.3), n.samples = iterations,
    priors = modifyList(priors, list(sigma.sq.IG = c(2, variance), tau.sq.IG = c(2, variance)))
  )
  fit <- spRecover(fit, get.w = FALSE, start = kept[1], thin = 5, verbose = FALSE)
  cbind(fit$p.theta.recover.samples, fit$p.beta.recover.samples)
}

# Adaptive Metropolis, started from the ordinary GLM and its working residuals.
latent_chain <- function() {
  size <- problem$size
  family <- if (problem$family == "poisson") "poisson" else "binomial"
  start <- glm(y / size ~ design - 1, weights = size, family = paste0("quasi", family))
  information <- as.vector(rowsum(start$weights, problem$site_of_row)) + 1
  field <- as.vector(rowsum(start$weights * start$residuals, problem$site_of_row)) / information
  arguments <- list(
    y ~ design - 1, family = family, weights = size, coords = coords,
    cov.model = "exponential", verbose = FALSE,
    starting = list(beta = coef(start), phi = decay, sigma.sq = var(field), w = field),
    tuning = list(
      beta = 2.4 / sqrt(colSums(start$weights * design^2)),
      phi = 0.5, sigma.sq = 0.3, w = 2.4 / sqrt(information)
    ),
    priors = c(priors[-1], list(beta.Normal = list(rep(0, n_coef), rep(problem$coef_sd, n_coef)))),
    amcmc = list(n.batch = iterations / 25, batch.length = 25, accept.rate = 0.43)
  )
  # Rows cannot share a site, but a predictive process with a knot at each site is the same model.
  if (nrow(coords) > nrow(problem$sites)) arguments$knots <- problem$sites
  do.call(spGLM, arguments)$p.beta.theta.samples[kept, ]
}

set.seed(0)
chain <- if (problem$family == "gaussian") gaussian_chain else latent_chain
time <- system.time(draws <- replicate(problem$chains, unclass(chain()), simplify = FALSE))
jsonlite::write_json(
  list(
    draws = draws, seconds = time[["user.self"]] + time[["sys.self"]],
    versions = list(spBayes = format(packageVersion("spBayes")), R = format(getRversion()))
  ),
  paths[2], digits = NA, auto_unbox = TRUE
)
