"""ICFA-PPO."""
