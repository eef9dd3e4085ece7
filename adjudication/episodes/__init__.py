"""Hidden-evidence episodes: one engine, played by agents, models and doctors."""
