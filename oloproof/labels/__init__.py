"""People's verdicts: the committed file that holds them, and the sheet that they come in."""
