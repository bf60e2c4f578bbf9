"""How a commit reaches its branch: the order, the fast-forward, the plan and the push."""
