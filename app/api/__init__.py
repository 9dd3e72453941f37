"""HTTP. Routes parse, call and return; this is the only package that knows status codes."""
