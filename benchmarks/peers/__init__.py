"""What labelkin is measured against. No module here imports labelkin."""
