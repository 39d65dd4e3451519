"""From a CSV or TSV file, as people save it, to a recording."""
