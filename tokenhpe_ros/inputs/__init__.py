"""Message-shaped data, from rclpy or from a bag."""
