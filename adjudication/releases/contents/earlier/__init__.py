"""How versions 1 and 2 of the format derived what has changed since. Only verifying them uses it."""
