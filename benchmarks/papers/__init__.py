"""Tables 2 and 4 of the Bottleneck Simulator paper, for its eight policies."""
