"""The bytes of one file in, plain facts out."""
