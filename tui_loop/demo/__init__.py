"""The demo: a sample project and a scripted agent."""
