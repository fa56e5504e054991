"""A container image as a tree, read in one pass and never unpacked."""
