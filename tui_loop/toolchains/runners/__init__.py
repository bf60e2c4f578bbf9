"""The test runners that are too long to stand in their toolchain's file."""
