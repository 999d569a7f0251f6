"""One thin file per command. Each imports its numerics inside the function, for a quick start."""
