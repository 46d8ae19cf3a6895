"""ML-Agents' .demo files."""
