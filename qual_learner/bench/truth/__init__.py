"""What counts as learned, for each world and recording."""
