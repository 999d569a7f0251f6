"""Image sets, built from clones of their sources."""
