"""Mail that waits to leave, and is tried again until it has."""
