"""The command line: thin commands over the use cases. Torch loads only where it is needed."""
