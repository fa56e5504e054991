"""What objects are: the class of an expression, the members of a class, and who calls a function."""
