"""Fitting and stepping laws of motion: the smallest equation that reproduces each sensor."""
