"""Home World, the text game of the Bottleneck Simulator paper (section 5.1)."""
