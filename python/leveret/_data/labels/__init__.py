"""Reading what users pass as `y`: classes, sets of labels, costs and weights."""
