"""The widgets of the rqt plugin. They know Qt, and nothing of ROS."""
