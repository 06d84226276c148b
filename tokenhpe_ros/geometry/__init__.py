"""Rotations, transforms, cameras and boxes."""
