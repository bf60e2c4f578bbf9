"""Any agent that speaks the Agent Client Protocol, such as OpenCode and Copilot."""
