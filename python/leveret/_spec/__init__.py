"""What to build and how a run went, for every front end. Nothing here imports numpy."""
