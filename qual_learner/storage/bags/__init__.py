"""From a ROS bag to a recording."""
