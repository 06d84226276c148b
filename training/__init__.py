"""Trains and evaluates TokenHPE. Run from the checkout as `python -m training`."""
