"""Simulated users to watch a policy learn against."""
