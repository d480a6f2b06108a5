"""One module a task, each a plain function over `Job`."""
