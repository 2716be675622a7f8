"""Trainings: asking for one, knowing when one is due, and doing the work."""
