"""Generated recordings, whose answers and sizes are known."""
