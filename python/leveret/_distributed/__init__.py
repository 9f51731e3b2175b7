"""Training in rounds on many workers. Only `ray_engine` knows Ray."""
