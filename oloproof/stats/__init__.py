"""Pure functions on counts. scipy is imported inside them, since an unchanged run needs none."""
