"""Plan mode's part in self-healing: wrapping a new app, and repairing what an app has captured."""
