"""The HTTP front: thin routes over the use cases."""
