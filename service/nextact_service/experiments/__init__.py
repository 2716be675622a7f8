"""A/B tests: who gets which arm, and what the evidence says."""
