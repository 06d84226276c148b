"""From pixels to tracked, attending heads. NumPy, SciPy and OpenCV only: no ROS, no torch."""
