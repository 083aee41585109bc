"""The stage of a search in which the start and the transitions come to depend on covariates."""
