"""Benchmarks that are not installed with the package. README.md says how to run them."""
