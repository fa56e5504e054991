"""How right depcheck is, with the real interpreter as the judge. docs/accuracy.md gives the method."""
