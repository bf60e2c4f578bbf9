"""Apps that report their own crashes: the blocks that go into them, and what those capture."""
