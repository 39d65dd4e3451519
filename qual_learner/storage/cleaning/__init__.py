"""From a recording's own clocks and glitches to rows that can be learned from."""
