"""The fitted model: its file, predictions, curves and summary."""
