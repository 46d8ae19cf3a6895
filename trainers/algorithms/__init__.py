"""The trainers, one in each file, and the steps that they share."""
