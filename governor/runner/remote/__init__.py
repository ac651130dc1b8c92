"""Training on a machine that has no disk in common with the governor's. Nothing here knows Ray."""
