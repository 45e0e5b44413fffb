"""`oloproof serve`: the gateway, the API and the dashboard. It needs the extra `serve`."""
