"""A strict parser for the everyday part of the shell language. All the rest is Unclear.

tree-sitter-bash only looks for forbidden commands in what is Unclear. It cannot say what may pass:
it misses some substitutions, and groups `a && b 2>&1 | c` otherwise than bash does.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count

from tui_loop.gate.nodes import (
    Command,
    Compound,
    Loop,
    Node,
    ReadLoop,
    Redirect,
    Unclear,
    Word,
    WordPart,
)

_LONGEST = 200_000
_DEEPEST = 20
_START_OF_A_COMMAND = 1000  # bytes
_ONE_READ = 256  # bytes
_MOST_READS = 50_000  # enough to read the longest line sixty times
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_BLANKS = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_PLAIN = re.compile(r"""[^ \t\n|&;()<>\\'"$`]+""")
_QUOTED = re.compile(r'[^"\\$`]+')
_BARE = re.compile(r"[^ \t\n|&;()<>]+")
_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_VARIABLE = re.compile(rf"\$(?:({_NAME}|[?$!])|\{{({_NAME}|PIPESTATUS\[[0-9@]\])\}})")
_ASSIGNMENT = re.compile(rf"({_NAME})=")
_REDIRECT = re.compile(r"[0-9]?(<<<|<<-|<<|<&|<(?![(>])|>>|>&|>\||>(?![(!]))|(&>>|&>)")
_DELIMITER = re.compile(r"""(['"]?)([A-Za-z0-9_.-]+)\1(?=[ \t\n])""")
_FILE_TEST = re.compile(r"""\[\[ ((?:! )?-[defsx] ("?)[\w./-]+\2) \]\](?![^ \n;&|)])""")
_TAB_OR_NEWLINE = re.compile(r"\$'\\([tn])'")
_WHILE_READ = re.compile(
    rf"while +(?:IFS=(?:''|\"\"|[,:]|'[,:|]')? +)?read(?: +-r)?((?: +{_NAME})+) *[;\n]"
)
_ENDINGS = ("then", "elif", "else", "fi", "do", "done", "}")
_REFUSED = ("while", "until", "case", "esac", "select", "function", "coproc", "[[", "]]", "in")


def parse(line: str) -> Node:
    if len(line) > _LONGEST:
        raise Unclear("its length")
    if _CONTROL.search(line):
        raise Unclear("a control character")
    return _Parser(line, 0).whole()


def visible_commands(line: str) -> Iterator[str]:
    """Return the commands that can be made out in any line. There may be others."""
    import tree_sitter
    import tree_sitter_bash

    data = line[:_LONGEST].encode(errors="replace")
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
    reads = count()

    def read(start: int, _: object) -> bytes:
        """End the text early for a parser that keeps going back, as over thousands of `)`."""
        return data[start : start + _ONE_READ] if next(reads) < _MOST_READS else b""

    pending = [parser.parse(read).root_node]
    room = 2 * _LONGEST  # a command holds those inside it, so their lengths add up to a square
    while pending:
        node = pending.pop()
        pending += node.children
        if node.type == "command":
            end = min(node.end_byte, node.start_byte + max(room, _START_OF_A_COMMAND))
            room -= end - node.start_byte
            yield data[node.start_byte : end].decode(errors="replace")


class _Parser:
    def __init__(self, text: str, depth: int) -> None:
        self._text = text
        self._at = 0
        self._depth = depth
        self._is_line = depth == 0
        self._documents: list[tuple[Redirect, str, bool]] = []  # begun on this line
        self._in_substitution = False

    def whole(self) -> Node:
        node = self._sequence()
        if self._at < len(self._text) or self._documents:
            raise self._unclear()
        return node

    def _unclear(self) -> Unclear:
        rest = self._text[self._at :].partition("\n")[0][:24]
        return Unclear(f"`{rest}`" if rest else "its unfinished end")

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _sees(self, *texts: str) -> bool:
        return self._text.startswith(texts, self._at)

    def _take(self, *operators: str) -> str:
        self._match(_BLANKS)
        operator = next(filter(self._sees, operators), "")
        self._at += len(operator)
        return operator

    def _keyword(self) -> str:
        self._match(_BLANKS)
        found = _BARE.match(self._text, self._at)
        if found and "\\\n" in self._text[self._at : found.end() + 1]:
            raise self._unclear()  # a word that is broken over two lines can be a keyword
        return found[0] if found else ""

    def _expect(self, *keywords: str) -> str:
        if (keyword := self._keyword()) not in keywords:
            raise self._unclear()
        self._at += len(keyword)
        return keyword

    def _newlines(self) -> bool:
        any_taken = False
        while self._take("\n"):
            any_taken = True
            while self._documents:
                self._document(*self._documents.pop(0))
        return any_taken

    def _sequence(self) -> Node:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise Unclear("its depth")
        nodes: list[Node] = []
        self._newlines()
        while self._keyword() not in _ENDINGS and self._text[self._at : self._at + 1] not in ")":
            node = self._chain()
            separator = self._take(";", "&")
            nodes.append(Compound("&", (node,)) if separator == "&" else node)
            if not (self._newlines() or separator):
                break
        self._depth -= 1
        return Compound(";", tuple(nodes))

    def _chain(self) -> Node:
        node = self._pipeline()
        for _ in range(100):
            if not (operator := self._take("&&", "||")):
                return node
            self._newlines()
            node = Compound(operator, (node, self._pipeline()))
        raise Unclear("its length")

    def _pipeline(self) -> Node:
        prefixes = []
        for keyword in ("!", "time"):
            if self._keyword() == keyword:
                prefixes.append(self._expect(keyword))
        stages = [self._command()]
        self._match(_BLANKS)
        while not self._sees("||") and (pipe := self._take("|&", "|")):
            if pipe == "|&" and isinstance(stages[-1], Command):  # it is short for `2>&1 |`
                stages[-1].redirects.append(Redirect(">&", Word((WordPart(False, "1"),), "1")))
            self._newlines()
            stages.append(self._command())
        node = Compound("|", tuple(stages)) if stages[1:] else stages[0]
        return Compound("!", (node,)) if "!" in prefixes else node

    def _command(self) -> Node:
        keyword = self._keyword()
        node: Node
        if keyword == "[[" and (test := self._match(_FILE_TEST)):
            return _Parser(f"test {test[1]}", self._depth).whole()
        if keyword == "while" and (reading := self._match(_WHILE_READ)):
            node = ReadLoop(tuple(reading[1].split()), self._body())
            redirects = tuple(iter(self._redirect, None))
            return Compound(";", (node,), redirects) if redirects else node
        if keyword in (*_REFUSED, *_ENDINGS, "!") or self._sees("(("):
            raise self._unclear()
        if self._take("("):
            node = Compound("(", (self._sequence(),))
            if not self._take(")"):
                raise self._unclear()
        elif keyword == "{":
            self._expect("{")
            node = self._sequence()
            self._expect("}")
        elif keyword == "if":
            self._expect("if")
            node = self._branches(0)
        elif keyword == "for":
            node = self._loop()
        else:
            return self._simple()
        return Compound(";", (node,), tuple(iter(self._redirect, None)))

    def _branches(self, count: int) -> Node:
        condition = self._sequence()
        self._expect("then")
        then, ending = self._sequence(), self._expect("elif", "else", "fi")
        otherwise: Node = Compound(";", ())
        if count > _DEEPEST:
            raise Unclear("its length")
        if ending == "elif":
            otherwise = self._branches(count + 1)
        elif ending == "else":
            otherwise = self._sequence()
            self._expect("fi")
        return Compound("if", (condition, then, otherwise))

    def _loop(self) -> Node:
        self._expect("for")
        if not re.fullmatch(_NAME, name := self._keyword()):
            raise self._unclear()
        self._expect(name)
        self._expect("in")
        words = tuple(iter(self._next_word, None))
        self._take(";")
        return Loop(name, words, self._body())

    def _body(self) -> Node:
        self._newlines()
        self._expect("do")
        body = self._sequence()
        self._expect("done")
        return body

    def _simple(self) -> Command:
        command = Command()
        while True:
            if redirect := self._redirect():
                command.redirects.append(redirect)
            elif not command.words and (name := self._match(_ASSIGNMENT)):
                command.assignments.append((name[1], self._word()))
            elif word := self._next_word():
                command.words.append(word)
            elif command == Command() or self._sees("(", "<", ">"):
                raise self._unclear()
            else:
                return command

    def _redirect(self) -> Redirect | None:
        self._match(_BLANKS)
        if not (found := self._match(_REDIRECT)):
            return None
        operator = found[1] or found[2]
        if operator not in ("<<", "<<-"):
            self._match(_BLANKS)
            # To bash, `>&-word` is two words.
            glued = operator.endswith("&") and self._sees("-") and self._keyword() != "-"
            if glued or not (target := self._next_word()):
                raise self._unclear()
            return Redirect(operator, target)
        self._match(_BLANKS)
        if not (delimiter := self._match(_DELIMITER)):
            raise self._unclear()
        redirect = Redirect(operator, Word((), ""))
        self._documents.append((redirect, delimiter[2], bool(delimiter[1])))
        return redirect

    def _document(self, redirect: Redirect, delimiter: str, quoted: bool) -> None:
        tabs = "\t*" if redirect.operator == "<<-" else ""
        pattern = re.compile(f"^{tabs}{re.escape(delimiter)}$", re.MULTILINE)
        if not (ending := pattern.search(self._text, self._at)):
            raise Unclear("a here-document without an end")
        body, self._at = self._text[self._at : ending.start()], ending.end()
        self._at += self._sees("\n")
        if self._in_substitution and re.search(rf"^\t*{re.escape(delimiter)}", body, re.MULTILINE):
            raise Unclear("a here-document")  # within $(...), bash takes `EOF)` for the end too
        if quoted:
            redirect.literal = body
            return
        if "\\\n" in body:
            raise Unclear("a continued line in a here-document")
        inner, parts = _Parser(body, self._depth), list[WordPart]()
        while inner._at < len(body):
            parts += inner._double_quoted()
            inner._at += 1
        redirect.target = Word(tuple(parts), body)

    def _next_word(self) -> Word | None:
        self._match(_BLANKS)
        word = self._word()
        if self._sees("<", ">") and re.fullmatch(r"[0-9]+|\{.*\}", word.source):
            raise self._unclear()  # it names a file descriptor
        return word if word.source else None

    def _word(self) -> Word:
        start, parts = self._at, list[WordPart]()
        if self._sees("<("):
            self._at += 2
            parts.append(WordPart(True, output_of=self._substitution(), as_file=True))
        while True:
            if plain := self._match(_PLAIN):
                parts.append(WordPart(False, plain[0]))
            elif self._sees("'"):
                parts.append(WordPart(True, self._until("'")))
            elif self._sees('"'):
                self._at += 1
                parts += [WordPart(True), *self._double_quoted()]
                if not self._sees('"'):
                    raise self._unclear()
                self._at += 1
            elif self._sees("\\\n"):
                self._at += 2
                if self._text[self._at : self._at + 1] not in " \t":
                    raise Unclear("a word that is broken over two lines")
                end = self._at - 2
                break
            elif self._sees("\\"):
                parts.append(WordPart(True, self._escaped()))
            elif self._sees("$", "`"):
                parts.append(self._expansion(quoted=False))
            elif self._sees("<(", ">("):
                raise self._unclear()
            else:
                end = self._at
                break
        return Word(tuple(parts), self._text[start:end], end if self._is_line else None)

    def _until(self, closing: str) -> str:
        if (end := self._text.find(closing, self._at + 1)) < 0:
            raise self._unclear()
        text, self._at = self._text[self._at + 1 : end], end + 1
        return text

    def _escaped(self) -> str:
        if self._at + 2 > len(self._text):
            raise self._unclear()
        self._at += 2
        return self._text[self._at - 1]

    def _double_quoted(self) -> Iterator[WordPart]:
        while self._at < len(self._text) and not self._sees('"'):
            if text := self._match(_QUOTED):
                yield WordPart(True, text[0])
            elif not self._sees("\\"):
                yield self._expansion(quoted=True)
            elif (character := self._escaped()) != "\n":
                yield WordPart(True, character if character in '$`"\\' else f"\\{character}")

    def _expansion(self, *, quoted: bool) -> WordPart:
        if self._sees("`"):
            if "\\" in (text := self._until("`")):
                raise Unclear("a backslash between backticks")
            return WordPart(quoted, output_of=_Parser(text, self._depth).whole())
        if self._sees("$(") and not self._sees("$(("):
            self._at += 2
            return WordPart(quoted, output_of=self._substitution())
        if not quoted and (found := self._match(_TAB_OR_NEWLINE)):
            return WordPart(True, "\t" if found[1] == "t" else "\n")
        if found := self._match(_VARIABLE):
            # zsh reads `$x[...]` and `$x:h` as more than the variable.
            if re.match(r"[\[(]|:[A-Za-z&]|\\\n", self._text[self._at : self._at + 2]):
                raise self._unclear()
            return WordPart(quoted, variable=found[1] or found[2])
        plain = self._text[self._at + 1 : self._at + 2] in (' \t\n"|)/' if quoted else " \t\n")
        if not (plain or (quoted and self._sees("$\\|"))):
            raise self._unclear()
        self._at += 1
        return WordPart(True, "$")

    def _substitution(self) -> Node:
        if self._documents:
            raise self._unclear()
        outer, self._in_substitution = self._in_substitution, True
        node = self._sequence()
        if self._documents or not self._take(")"):
            raise self._unclear()
        self._in_substitution = outer
        return node
