"""Learning from each piece of feedback as it arrives, by Kalman temporal differences."""
