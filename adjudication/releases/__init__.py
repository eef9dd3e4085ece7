"""Results, freezing and export."""
