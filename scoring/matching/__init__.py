"""Which hidden unit of evidence a free-text request asks for."""
