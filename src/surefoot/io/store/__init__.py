"""Writing files safely, and the stored form of models and calibrators."""
