"""For developers: ROS 2 from wheels, and a rig that drives the node."""
