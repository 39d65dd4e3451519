"""Random machines of every kind, and how much of what is learned of them is true."""
