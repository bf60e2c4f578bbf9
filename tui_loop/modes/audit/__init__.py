"""The audit: find bugs, verify each, fix it, and have the fix reviewed."""
