"""Ways to group dialogue states into the few abstract states of a simulator."""
