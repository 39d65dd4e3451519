"""What every learner does first: readings, their slopes, and delays."""
