"""What a run does. Each mode is a short async function over the engine."""
