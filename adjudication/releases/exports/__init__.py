"""A project's cases, or its trajectories for training, as they stand now. Nothing of an export is stored."""
