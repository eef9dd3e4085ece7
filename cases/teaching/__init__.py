"""Teaching files as radiologists keep them, in folders and slide decks. They always arrive as drafts."""
