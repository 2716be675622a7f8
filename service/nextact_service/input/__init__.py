"""What callers send: bytes to JSON to checked values, alike for routes and commands."""
