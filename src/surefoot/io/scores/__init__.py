"""Files of scores and labels."""
