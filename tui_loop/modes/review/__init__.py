"""The background reviewer: a second model reads each commit while the loop goes on."""
