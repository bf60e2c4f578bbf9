"""The exam: every file that decides a check's verdict.

A change must not make itself pass by editing it.
"""
