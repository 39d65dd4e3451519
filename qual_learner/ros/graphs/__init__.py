"""Which nodes make up each kind of run, and two ways of starting them."""
