"""Other people's methods, set the same tasks."""
