"""`import promptfoo`: writes a project from a promptfoo config. Only that command imports this."""
