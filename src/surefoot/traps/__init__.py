"""Camera traps: cameras, bursts, backgrounds and crops."""
