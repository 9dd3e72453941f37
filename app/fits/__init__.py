"""The life of a fit, from submission to a final state."""
