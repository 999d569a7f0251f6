"""Chunks, row arithmetic, validation and the like, which every layer may use."""
