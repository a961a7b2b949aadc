"""What labelkin is measured against. No result here depends on labelkin's code."""
