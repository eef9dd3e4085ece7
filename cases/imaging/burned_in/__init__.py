"""Reading the text that is burned into the pixels of a picture or a stack."""
