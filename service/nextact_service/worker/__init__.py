"""The worker: online learning, jobs and housekeeping."""
