"""Published few-shot heads, with hyper-parameters that come from the examples alone."""
