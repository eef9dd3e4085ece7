"""A doctor in the browser, under the same rules as a model, for a human baseline."""
