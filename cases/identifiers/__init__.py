"""Finding what could identify a patient in a text, a field or a file's name, and taking it out."""
