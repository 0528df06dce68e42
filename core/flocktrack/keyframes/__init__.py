"""The passes over a stretch between keyframes become one track, with what is worth a second look."""
