"""The simulator and its policies on plain arrays, for environments that have no text."""
