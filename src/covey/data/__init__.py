"""Files to tables; a table, target and weights to a schema and clean arrays."""
