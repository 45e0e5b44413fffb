"""What the tests share: a project on disk, loopback servers, and the public datasets."""
