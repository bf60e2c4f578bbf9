"""Turning other tools' task lists into boxes, with no model."""
