"""Whom to invite to a venue."""
