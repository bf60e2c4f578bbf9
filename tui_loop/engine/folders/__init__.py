"""The folders in which sessions and checks work: making them, resetting them, running in them."""
