"""Accuracy, speed and memory, each beside its target. Run from the checkout with `python -m`."""
