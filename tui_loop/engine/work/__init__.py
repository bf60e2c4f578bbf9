"""The work in flight: its candidate, its journal, and recovery after a kill."""
