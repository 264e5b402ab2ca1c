"""Running the product: its processes, health, alerts, stored files and backups."""
