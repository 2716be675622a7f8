"""Other tools' files. Any module here that has a `FORMAT` is an importer: see `format.py`."""
