"""One read-only file tree over a directory, an image, a wheel, or an overlay of these."""
