"""What users call: the client, and one function for each job."""
