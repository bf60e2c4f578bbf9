"""Workflows: phases that loop until their validation passes."""
