"""Running a job over whole sources."""
