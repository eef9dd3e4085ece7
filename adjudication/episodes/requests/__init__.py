"""What curators do with the matcher: try requests, and see those that got nothing."""
