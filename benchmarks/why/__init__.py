"""How well, and how fast, `depcheck why` explains logs."""
