"""Around a release: what goes into it, whether it is ready, its files, and importing one."""
