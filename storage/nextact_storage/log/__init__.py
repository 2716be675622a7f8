"""The one ordered log of turns, feedback, endings and erasures."""
