"""Stand-ins for the vendors' model APIs, on loopback. They are the only thing that the tests simulate."""
