"""What a model aims at: the task, its loss and its link."""
