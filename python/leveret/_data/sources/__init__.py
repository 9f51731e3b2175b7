"""Opening what users pass as `X`: tables, matrices, streams and files."""
