"""The paper: CNLD, its relationship model, and its baselines."""
