"""Working through the tasks of a plan, for every mode that has one."""
