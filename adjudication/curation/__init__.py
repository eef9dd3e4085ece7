"""The list of cases, the editor, the curator's inbox, and the pages for imports."""
