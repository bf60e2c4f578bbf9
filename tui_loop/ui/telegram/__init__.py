"""Telegram as a front end: questions with buttons, and commands."""
