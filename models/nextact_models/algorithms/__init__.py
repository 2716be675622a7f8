"""From logged dialogues to a Scorer."""
