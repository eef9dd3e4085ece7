"""How a model is taken through a case that has no hidden evidence: one script for each strategy."""
