"""How good and how costly the tracks between keyframes are."""
