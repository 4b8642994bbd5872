"""A model's nodes as one flat program, which answers a few rows without the cost of a batch."""
