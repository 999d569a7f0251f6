"""One page for each kind of result, all from the same parts."""
