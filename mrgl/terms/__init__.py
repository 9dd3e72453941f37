"""Columns become terms: a sparse finest-level basis and a small map to orthonormal levels."""
