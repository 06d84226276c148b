"""One camera: finding heads, choosing where to look, and estimating poses."""
