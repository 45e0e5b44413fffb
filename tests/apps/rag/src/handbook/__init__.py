"""Answers employees' questions from the company handbook."""
