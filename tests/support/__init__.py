"""Real servers, real readers and study builders for the tests."""
