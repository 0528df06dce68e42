"""How `haar`, `hog` and `hoc` are run alone. They take no options."""

from flocktrack.following.lone import LoneTuning

ALONE = LoneTuning((0.35, 0.17, 0.95, -2.6), momentum=0.5, sudden_fall=0.25)
