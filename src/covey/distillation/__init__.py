"""One small booster that imitates a larger model."""
