"""The reward signals that PPO maximises."""
