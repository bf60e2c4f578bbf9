"""The report on a plan's runs: what needs the person, and what landed."""
