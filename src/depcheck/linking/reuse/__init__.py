"""Work out each thing once, and in a later scan only what a change has touched."""
