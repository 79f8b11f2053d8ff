"""What is learnt in seconds, while people label."""
