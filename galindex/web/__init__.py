"""The web page and its JSON API. They only call the library."""
