"""A real MCP server, which speaks over stdio when this file is run."""

from mcp.server.mcpserver import Image, MCPServer

PICTURE = b"\x89PNG\r\n\x1a\n and so on"

server = MCPServer("garden", log_level="CRITICAL")


@server.tool()
def water(bed: str, litres: int = 2) -> str:
    """Water one bed."""
    return f"{bed} got {litres} litres"


@server.tool()
def photograph(bed: str) -> list:
    """Take a picture of one bed."""
    return [f"This is {bed}.", Image(data=PICTURE, format="png")]


@server.tool()
def mow() -> str:
    """Mow the lawn."""
    raise RuntimeError("the mower is broken")


if __name__ == "__main__":
    server.run()
