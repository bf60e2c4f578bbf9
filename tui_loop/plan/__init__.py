"""PLAN.md: reading it, choosing the next task, and editing it in place."""
