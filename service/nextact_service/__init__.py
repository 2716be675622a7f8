"""The use cases of nextact, and thin fronts over them."""
