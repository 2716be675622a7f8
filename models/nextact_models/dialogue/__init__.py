"""The shared types and the objective. Nothing here needs torch."""
