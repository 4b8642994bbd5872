"""The recipe of members, and the estimators that fit and stack it."""
