"""Files: image folders, tables, scores and stored models."""
