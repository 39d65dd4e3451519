"""Ground truth, criteria and peers: the only code that judges a model against a world."""
