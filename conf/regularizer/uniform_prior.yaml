name: uniform_prior
