"""What a run and its front ends say to each other."""
