"""What is learnt while people label: suggested grades and boxes, and what to label next."""
