"""The ROS 2 nodes, their topics and their conversions: the only package that imports rclpy."""
