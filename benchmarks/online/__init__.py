"""Learning online from an empty server, through HTTP on default settings."""
