"""Makes the fast form of trained models, and checks that it is as good as they are."""
