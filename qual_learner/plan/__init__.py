"""Reaching goals with a learned model."""
