"""What RViz and rqt are shown of a run."""
