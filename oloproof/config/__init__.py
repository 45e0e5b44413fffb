"""Users' files to typed settings and cases, with a line number for every mistake."""
