"""The Bottleneck Simulator: a model of where replies lead, and the policies trained in it."""
