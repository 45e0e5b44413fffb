"""`.oloproof/`: the evidence, which is kept, and the action cache, which may be thrown away."""
