"""Front ends. They know events, questions and controls, and nothing else."""
