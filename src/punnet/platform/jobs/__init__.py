"""Long work that is recorded, can run in a child process, and can be cancelled and resumed."""
