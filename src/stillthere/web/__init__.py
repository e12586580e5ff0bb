"""The page of `stillthere open`, and the local server behind it. Needs the web extra."""
