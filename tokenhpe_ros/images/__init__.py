"""Pixel formats, compressed images, depth, crops and drawing."""
