"""Following one object: one state machine for a lone member and an ensemble; selection, identity, search."""
