"""Dialogues in and out of the log."""
