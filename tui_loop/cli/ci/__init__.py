"""The files that `init --ci` writes. The repository's own action.yml is a copy of this one."""
