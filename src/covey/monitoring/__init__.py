"""Whether new rows are still like those that a model was fitted on."""
