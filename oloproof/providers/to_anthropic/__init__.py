"""Translates a request from OpenAI's form into Anthropic's, for `chat` and for the gateway."""
