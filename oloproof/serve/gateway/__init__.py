"""Chat completions: routing each request, and measuring it off the path of its answer."""
