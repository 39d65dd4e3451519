"""The qual_learner command."""
