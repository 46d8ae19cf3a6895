"""The teacher's `human` style: a script too, whose habits follow what is known of people's recorded play."""
