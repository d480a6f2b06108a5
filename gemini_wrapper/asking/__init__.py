"""Getting checked answers: continuation, repair and fan-out, each giving an `Outcome`."""
