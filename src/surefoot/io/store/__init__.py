"""What Surefoot stores and opens again: models, calibrators and runs."""
