"""What can be seen: sightings from pixels, from a taught detector, or from a file of boxes."""
