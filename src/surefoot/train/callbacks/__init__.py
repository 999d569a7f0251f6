"""The controller as a callback. Each module imports only its own framework."""
