"""Running the graph from outside, for benches and tests. No node imports these."""
