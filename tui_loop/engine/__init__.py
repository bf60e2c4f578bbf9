"""turn, attempt and converge, and the run that they report to."""
