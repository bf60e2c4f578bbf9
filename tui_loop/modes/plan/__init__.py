"""Plan mode: work through PLAN.md, one checked commit per task."""
