"""The shapes of the vendors' APIs: one module reads each one's requests and replies."""
