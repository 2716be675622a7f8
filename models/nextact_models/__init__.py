"""The learning behind nextact: no HTTP, SQL or printing."""
