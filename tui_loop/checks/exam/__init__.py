"""The exam is every file that decides a check's verdict. A change may not rewrite its own."""
