"""From candidates, an ending and the caller's policy to a `Result`."""
