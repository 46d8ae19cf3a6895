"""The teacher's `human` style: a script tuned to match statistics of people's recorded play."""
