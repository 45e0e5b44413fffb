"""The graph of steps: what the compiler makes, and all that the planner and the executor know."""
