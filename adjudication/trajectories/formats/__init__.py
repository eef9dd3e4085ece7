"""Run formats. Each module turns bytes into typed records, and touches no database."""
