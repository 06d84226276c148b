"""What is particular to training and scoring the pose model."""
