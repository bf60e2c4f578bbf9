"""One request to an agent: the session, its verdict and its approvals."""
