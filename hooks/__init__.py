"""Scripts that agent CLIs run. They use the standard library only."""
