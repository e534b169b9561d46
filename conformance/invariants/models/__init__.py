"""What invariants share: models of what a correct subject holds and owes."""
