"""One request, one run: a project goes in, and a result comes out."""
