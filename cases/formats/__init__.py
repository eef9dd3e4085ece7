"""File formats. Each module turns bytes into typed records, or back, and touches no database."""
