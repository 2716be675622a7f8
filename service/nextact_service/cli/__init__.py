"""The command line: thin commands over the use cases. Models load only where they are used."""
