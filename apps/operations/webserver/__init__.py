"""The web server: gunicorn, and what stands between its threads and Django."""
