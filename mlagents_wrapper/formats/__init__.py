"""Demonstrations in other projects' formats: ML-Agents' .demo, rollout pickles and episode HDF5."""
