"""The referee and the players' tasks: the only package that knows trio."""
