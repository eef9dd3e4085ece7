"""What comes back from the reading room: drafts, first impressions, marks and corrections."""
