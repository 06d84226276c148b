"""Pictures and recordings, with no ROS: what `tokenhpe` and the demo read and write."""
