"""Backing up to one zip file, and restoring from it."""
