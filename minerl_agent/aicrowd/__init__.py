"""What run.py does for the AIcrowd evaluator."""
