"""The Customers page: what a venue's check-ins say about it, in aggregate. To add a figure, start at profiles.py."""
