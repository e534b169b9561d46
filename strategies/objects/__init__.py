"""Random objects of each kind, and random changes to them."""
