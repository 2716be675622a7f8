"""Speed and memory, each beside its peer or its smaller self."""
