"""`depcheck diff`: what changes between two targets."""
