"""Images of no known class, and which images to label next."""
