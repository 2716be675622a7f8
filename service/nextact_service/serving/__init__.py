"""The hot path: which policy serves, batched scoring, and the thread that commits."""
