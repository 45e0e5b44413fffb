"""Building the stale targets of a plan. It tells a listener what happens, and knows no terminal."""
