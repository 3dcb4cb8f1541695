"""Pure functions on NumPy arrays, and a torchmetrics wrapper."""
