"""The processes in which battles are played and solvers run."""
