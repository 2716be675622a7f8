"""Measurements of nextact beside its peers."""
