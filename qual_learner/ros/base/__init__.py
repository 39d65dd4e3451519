"""Talking to a physical base: its commands, its deadman and the checks before arming."""
