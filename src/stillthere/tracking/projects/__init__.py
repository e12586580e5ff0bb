"""Projects: all that a person has said about one video, and the result that follows from it."""
