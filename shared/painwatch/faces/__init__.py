"""From a picture to the one face that may be scored, or the reason there is none."""
