"""The figures of the Progress page, and the cases behind each of them."""
