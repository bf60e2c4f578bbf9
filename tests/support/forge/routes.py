"""What the two APIs share: finding a request's handler, and cutting a list into pages."""

import re
from dataclasses import dataclass, field

from tests.support.forge.world import Refused


@dataclass
class Request:
    method: str
    path: str
    query: dict
    fields: dict
    headers: dict = field(default_factory=dict)  # of the answer


def route(line):
    """Mark a method as the handler of "METHOD path". Each {} in the path is an argument."""

    def mark(handler):
        handler.pattern = re.compile(re.escape(line).replace(r"\{\}", "([^/]+)"))
        return handler

    return mark


class Routes:
    def __init__(self, world, request):
        self.world, self.request = world, request
        self.query, self.fields = request.query, request.fields

    def answer(self):
        for handler in vars(type(self)).values():
            pattern = getattr(handler, "pattern", None)
            if found := pattern and pattern.fullmatch(f"{self.request.method} {self.request.path}"):
                return handler(self, *found.groups())
        raise Refused(404, "Not Found")

    def page(self, items):
        size = min(int(self.query.get("per_page", 30)), self.world.page_size)
        number = int(self.query.get("page", 1))
        if number * size < len(items):
            self.request.headers |= self.next_page(number + 1)
        return items[(number - 1) * size : number * size]
