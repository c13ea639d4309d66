name: policy_prior
