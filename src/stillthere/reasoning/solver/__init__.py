"""From a run's sightings and what a person said to its rows. Every way in ends here."""
