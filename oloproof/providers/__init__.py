"""Talking to services: one HTTP exchange, retries, and each vendor's chat API."""
