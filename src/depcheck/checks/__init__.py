"""One file a rule, each yielding findings."""
