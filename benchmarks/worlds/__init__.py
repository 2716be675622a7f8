"""Simulated users of several kinds, and what nextact and its peer learn from them."""
