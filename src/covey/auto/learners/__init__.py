"""The ways to fit the members of an automatic stack."""
