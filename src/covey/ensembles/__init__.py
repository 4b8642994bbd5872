"""The ensemble methods: bagging, boosting, stacking, voting and AdaBoost."""
