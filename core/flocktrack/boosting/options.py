"""How `haar`, `hog` and `hoc` are run alone. They take no options."""

from flocktrack.solo import Judgement

JUDGEMENT = Judgement((0.35, 0.17, 0.95, -2.6), momentum=0.5)
