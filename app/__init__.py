"""The web service: its commands, API, store and queue."""
