"""Running a plan on a branch of its own, and delivering that branch."""
