"""Strategies that choose the robot's next experiment."""
