"""GitHub and GitLab behind one protocol. All text that comes from a forge is data."""
