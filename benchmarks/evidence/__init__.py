"""Whether experiments and off-policy estimates tell the truth, and how soon."""
