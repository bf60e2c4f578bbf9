"""Check files decide a check's verdict. The previous tests are those files before a change.

A change must not make itself pass by editing them.
"""
