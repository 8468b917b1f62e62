"""Turn a town's lanes and walkways into the graph of points that actors follow."""
