"""What is sent to a model: request checks and tool definitions."""
