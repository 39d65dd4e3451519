"""The types and numerical tools that every other package shares."""
