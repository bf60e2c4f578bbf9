"""What is known of each language and its tools, behind the protocol in `base.py`."""
