"""Supervised mode: one session plans, one does the work, and the person stays in charge."""
