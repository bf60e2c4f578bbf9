"""The run: its questions, controls, budget and usage limits."""
