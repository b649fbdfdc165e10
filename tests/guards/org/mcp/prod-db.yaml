command: python3
args: ["{{scripts}}/mcp_server.py"]
