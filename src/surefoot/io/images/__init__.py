"""Images: finding, decoding and labelled examples."""
