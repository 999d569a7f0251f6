"""The base-to-new protocol: examples for half of the classes, and only names for the rest."""
