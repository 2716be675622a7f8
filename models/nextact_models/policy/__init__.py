"""The Q network, the one Scorer, exploration and the built-in policies."""
