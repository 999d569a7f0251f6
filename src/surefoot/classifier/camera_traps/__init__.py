"""The main job on camera-trap cards: a few crops stand for each burst."""
