"""JSON, SQL and code: how each is found in a reply, and reduced to what matters in it."""
