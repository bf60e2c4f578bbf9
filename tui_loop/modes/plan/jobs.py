"""The old home of `choice_for`, which the doctor command still imports from here."""

from tui_loop.engine.tasks.jobs import choice_for as choice_for
