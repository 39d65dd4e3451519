"""One module for each executable. Each has a `main()`."""
