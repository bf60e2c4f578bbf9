"""A job: its attempts, and the pipeline that checks and commits them."""
