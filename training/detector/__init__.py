"""What is particular to training and scoring the head detector."""
