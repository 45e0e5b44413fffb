"""Terminal, JSON, Markdown and JUnit views of the same records."""
