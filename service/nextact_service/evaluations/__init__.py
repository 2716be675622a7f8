"""Off-policy evaluations, as jobs."""
