"""Label and review in the browser: a thin view of a project."""
