"""One response, from its chunks to its `Result`; the sync and async wrappers; the live views."""
