"""Makes firmware encryptable, and encrypts it for one node."""
