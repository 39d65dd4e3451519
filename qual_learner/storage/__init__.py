"""Recordings in; traces and model files out."""
