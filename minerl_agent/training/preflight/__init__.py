"""Checks made before a run starts or resumes."""
