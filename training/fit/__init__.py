"""The loop, the run folder and the release step."""
