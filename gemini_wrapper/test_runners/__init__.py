"""Running a project's own tests and reading their reports."""
