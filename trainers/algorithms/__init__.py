"""The trainers, one in each file, and the parts that they are made of."""
