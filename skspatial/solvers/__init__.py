"""Dense and Vecchia linear algebra behind one interface."""
