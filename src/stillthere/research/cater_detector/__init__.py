"""How the shipped `cater` detector is made: from random renders, and from no real frame."""
