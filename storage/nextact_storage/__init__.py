"""Tables, migrations and one store per subject."""
