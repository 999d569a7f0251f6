"""What rebuilds every shipped weight."""
