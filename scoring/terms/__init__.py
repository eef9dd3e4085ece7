"""Medical words and the names of diseases, shared by the leak check and the rule judge."""
