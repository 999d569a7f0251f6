"""Published evaluation protocols, on any data set with a folder per class."""
