"""The project's checks: finding them, narrowing them, and guarding them."""
