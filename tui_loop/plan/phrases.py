"""The words by which plans say what a box or a heading is for.

They may warn, group boxes or keep a box from running. None ticks a box or hands it to the person.
Each test is narrow on purpose. A box that none of them knows is an ordinary task, and the tag
`[TASK]` makes one of any box.
"""

from __future__ import annotations

import re
import sys
from typing import Literal

from tui_loop.plan.syntax import without_code

ListKind = Literal["criteria", "manual", "dropped"]

_WORDS_FOR_TASK = """
    task aufgabe tarea tarefa tâche tache tasca attività compito taak zadanie úkol úloha uppgift
    oppgave opgave tehtävä feladat sarcina görev tugas zadatak naloga užduotis uzdevums ülesanne
    задача задание завдання задатак εργασία משימה مهمة المهمة وظیفه कार्य কাজ งาน งานที่
    任务 任務 タスク 작업 태스크 과제
""".split()
_TASK_HEADING = re.compile(
    rf"(?:{'|'.join(_WORDS_FOR_TASK)}|nhiệm vụ)\s*(?:\d+(?:\.\d+){{0,8}}|[一二三四五六七八九十]+)"
    r"\s*(?:[:.：、–—-]|$)",
    re.IGNORECASE,
)
_NUMBERED_HEADING = re.compile(
    r"\W{0,8}(?:\w{1,20}[\s-]{1,3}){0,2}?[A-Z]{0,4}\d+(?:\.\d+){0,8}(?!\w)"
)
_CRITERIA = re.compile(
    r"(?:(?:acceptance|success|exit|completion|done|verification|validation)[ _]criteria"
    r"|acceptance|(?:automated )?verification(?: checklist| steps)?|done when|definition of done"
    r"|[验驗]收[标標][准準]|成功[标標][准準]|受け?入れ?(?:基準|条件)|完了条件"
    r"|(?:인수|완료) (?:기준|조건)"
    r"|criterios de (?:aceptación|éxito)|critérios de (?:aceitação|aceite|sucesso)"
    r"|critères d['’]acceptation|(?:akzeptanz|abnahme)kriterien|критерии при[её]мки)"
    r"(?: \(.{0,60}\))?"
)
_MANUAL_LIST = re.compile(
    r"manual (?:verification|validation|testing|tests|checks|qa)(?: steps| checklist)?"
    r"(?: \(.{0,60}\))?"
)
_CAPTION = re.compile(r"(?:[-*+]\s+)?(?:[*_]{1,2}[^*]{1,90}[*_]{1,2}:?|[^:]{1,90}:|<\w{1,30}>)")
# What stands before a title's first real word: tags, ids, numbers, emoji, "Task:" and "Step 2:".
_LEAD = re.compile(
    r"(?:[\s*_#:.)–—\u2190-\u2bff\ufe0f\u200d\U0001f000-\U0001faff-]|\(p\)"
    r"|\[[^\]]{0,40}\]|(?:sub-?)?task(?=\s*[:\d])|step(?=\s*\d)"
    r"|[a-z]{0,8}-?\d+(?:\.\d+){0,8}(?!\w)){0,30}"
)
_TRAILING_NOTE = re.compile(r"\s*\((?:ac|requirements?)\b[^()]{0,60}\)|\s*\[\w+: [^\]]{0,200}\]")
_WORK_VERB = re.compile(
    r"(?:add|write|create|implement|update|fix|remove|refactor|document|extend|rename|move)\b"
)
_MANUAL_BOX = re.compile(
    r"(?:conductor\W+)?user manual verification|phase verification & checkpoint"
    r"|manually (?:verify|test|check|confirm|inspect|validate|compare|review|smoke)\b"
    r"|(?:verify|test|check|confirm|validate) manually\b"
    r"|(?:perform |do |run )?(?:a |final )?manual (?:smoke |end-to-end |e2e |ui |browser )?"
    r"(?:verification|validation|test(?:ing|s)?|qa|check)\b"
    r"(?! (?:guide|doc|script|plan|checklist|page|mode|button|endpoint|harness|runner|result))"
    r"(?! (?:rule|logic|form|error|step|field))"
)
_CHECK_WORDS = frozenset("tests suite checks lint linter linters linting typecheck gate".split())
_WORDS_AROUND_CHECKS = frozenset(
    """
        checkpoint final run rerun re execute ensure verify confirm check see make sure that the
        all whole full entire complete existing unit test type and to they it is are still pass
        passes passing green must project s pytest quality no regressions ask user if questions
        arise
    """.split()
)
_CHECK_COMMAND = re.compile(
    r"(?:run:? )?`((?:pytest|ruff(?: check)?|mypy|(?:go|cargo) (?:test|vet|clippy)"
    r"|(?:npm|pnpm|yarn|bun|make)(?: run)? (?:test|lint|typecheck|check)))"
    r"(?: (?:-[qvx]+|\.|\./\.\.\.)){0,4}`\.?"
)
_COMMIT = re.compile(
    r"(?:git )?commit(?: (?:all |the |your )*(?:changes|work|code))?"
    r"(?:\W*$|[:,]| \([^()]{0,60}\)\W*$| with (?:\w+ ){0,3}message)"
)
_IMPORT = re.compile(r"import (?:`[\w.]+`|(\w+))(?: from \S+)?\.?$")
_RED = re.compile(
    r"(?:write|add|create|author)\b[^.]{0,30}\bfailing\b[^.]{0,30}\b(?:test|spec)"
    r"|(?:write|add|create)\b.{0,200}\btests?\b.{0,200}"
    r"(?:\((?:tdd\W+)?red(?: phase)?\)|\b(?:must|should|expected to) fail (?:first|initially|until)"
    r"|\((?:must|should) fail\))|red(?: phase)?:"
    r"|(?:run|verify|confirm|ensure)\b.{0,60}\b(?:they|tests?|it) fails?(?: as expected)?\W*$"
)
_ALSO_GREEN = re.compile(r"(?:\+|&|\band|\bthen) (?:implement|make\b.{0,30}\bpass|fix)")
_GREEN = re.compile(
    r"\((?:tdd\W+)?green(?: phase)?\)|\[green\]|green(?: phase)?:"
    r"|\b(?:make|until|verify|ensure|confirm)\b.{0,40}\b(?:them|they|tests?)\b.{0,12}\bpass"
)
_RED_HEADING = re.compile(
    r"\btests? first\b|\btests for user story\b|\bred phase\b|failing tests"
    r"|\btests\b.{0,80}\b(?:writ(?:e|ten) (?:\w+ )?first|(?:must|ensure|verify) (?:they )?fail"
    r"|before implement)"
)
_RED_BODY = re.compile(
    r"\b(?:must|should|will|expected to) fail (?:on (?:the )?(?:unfixed|current) code|first"
    r"|initially|until|before (?:the )?(?:implement|fix))|\bfails? on (?:the )?unfixed code"
)
_TESTS_HEADING = re.compile(r"\btests\b|\btestes\b|pruebas|тесты|测试|測試|テスト|테스트")
_CODE_HEADING = re.compile(r"impl[eé]menta|implementier|реализация|实现|實現|實作|実装|구현")
_STRUCK_OUT = re.compile(r"~~\S|~[^\s~\d/][^~]*[^\s~]~\W*$|<(?:del|s|strike)>")
# Names of work that is not to be done now. The first kind means that wherever it stands.
_RULED_OUT = (
    r"out[ -]of[ -]scope|(?:not in|outside(?: of)?(?: the)?) scope|non[ -]?goals?"
    r"|(?:won['’]?t|will not) ?(?:do|fix|have|implement)|post-(?:completion|mvp|launch)"
    r"|nice[ -]to[ -]haves?|stretch goals?|future (?:work|enhancements|improvements)"
)
_PUT_OFF = (
    r"deferred|postponed|skipped|cancell?ed|dropped|abandoned|rejected|descoped|obsolete|parked"
    r"|on hold|not (?:needed|planned|doing|now)|someday|(?:for|maybe) later|future|backlog|icebox"
    r"|parking lot|optional (?:tasks|features|enhancements)"
)
_RULED_OUT_ANYWHERE = re.compile(rf"\b(?:{_RULED_OUT})\b")
_DROPPED_NAME = re.compile(
    rf"(?:{_RULED_OUT}|{_PUT_OFF})"
    r"(?: (?:tasks|items|work|ideas|features|plans|phases?|considerations|(?:to|for|until) .*))?"
)
_PARTS_OF_A_NAME = re.compile(r"[:()\[\]/&–—]| - ")
_DROPPED_NOTE = re.compile(
    r"(?:[(\[*]|[–—-] )(?:SKIPPED|DEFERRED|CANCELL?ED|OBSOLETE|NOT NEEDED|WON'?T (?:DO|FIX))"
    r"(?:[)\]*:]| [–—-] | to |$)"
    rf"|\((?i:skipped|deferred|postponed|obsolete|not needed|{_RULED_OUT})"
    r"(?::| [–—-] | to | for |\)\W*$)"
)
_PERSONS_WORK = re.compile(
    r"(?:create|open|submit|merge) (?:a |the )?(?:pr|pull request)"
    r"(?:$|[:,.]| (?:to|into|for|with|and)\b)"
    r"|merge (?:\w+ ){0,3}(?:to|into) `?(?:main|master)\b"
    r"|push (?:the )?(?:tags?|branch)\b"
    r"|push (?:\w+ ){0,3}to (?:\w+ )?(?:remote|origin|github|branch)\b"
    r"|(?:commit (?:and|&) push|push (?:and|&|et|und|y|e))\b"
    r"|deploy (?!(?:script|pipeline|workflow|button|command|config|job|page|doc)|$)"
    r"|(?:run|tag|push|publish|release)\b[^`]{0,60}`(?:git (?:push|tag)|gh pr|\w+ publish)\b"
    r"|[^.]{0,60}\battach (?:\w+ ){0,2}to (?:the )?(?:pr|pull request)\b"
    r"|(?:get|obtain|await) (?:\w+ ){0,2}(?:approval|sign-off)\b"
)
_NEW_BRANCH = re.compile(
    r"(?:create|check ?out|switch to) (?:an? |the )?(?:new )?(?:git |feature )?branch"
    r"(?:$|[:,.]| `| (?:from|off|named|called)\b| \S+[/-])"
)
_SOUNDS_MANUAL = re.compile(
    r"^\W*(?:\S*\d\S* )?(?:\[\w+\] )*(?:manually|visually (?:inspect|verify|check|confirm)) "
    r"|[(\[]manual(?:ly)?[)\]]|\b(?:for|needs|requires|pending) manual (?:test|verif|qa|review)"
    r"|^\W*(?:\S+ ){0,3}(?:test|verify|check|confirm)\b[^.]{0,80} manually\b"
    r"|^\W*(?:\S*\d\S* )?(?:\[\w+\] )*(?:conduct |perform |run |do )?"
    r"(?:(?:user(?: acceptance)?|usability|beta) testing|uat)\b"
    r"|\b(?:test|verify|check)\w*\b[^.]{0,60} (?:on|with) (?:an? )?(?:real|physical|actual) "
    r"(?:\w+ )?(?:device|phone|hardware|user)s?\b(?! \w*(?:data|agent|id))"
    r"|\(manual (?:test|verif|qa)"
    r"|^\W*(?:\S+ ){0,3}(?:run|perform|execute|complete) (?:the )?manual (?:test|verif|qa)"
    r"|手[动動](?:测试|測試|验证|驗證|テスト|確認)|수동 (?:테스트|검증)|ручное тестирование"
    r"|\b(?:pruebas?|testes?|tests?) manu(?:ales|al|ais|els?)\b|manuell(?:er?)? test"
)
_MAYBE_DOUBTFUL = re.compile(
    r"pu[sl]|pr\b|merge|deploy|approval|sign-off"
    r"|branch|manu|visually|testing|uat|real|physical|git tag|publish|手|수동|ручн"
)
_CHECKPOINT = re.compile(
    r"(?:final )?checkpoint\W+(?:ensure|verify|make sure) (?:that )?all "
    r"(?:(?!e2e|end|integration|manual)\w+ ){1,3}tests pass\W*"
)
# The same box as Kiro words it in other languages, and the sentence that it puts under it.
_TRANSLATED_CHECKPOINT = re.compile(
    r"(?:[^–—:：-]{0,30}[–—:：-] ?)?"
    r"(?:[确確]保所有(?:测试|測試)(?:都|均)?通[过過]|(?:すべて|全て?)のテストが\w{1,12}確認\w{0,4}"
    r"|모든 테스트\w? 통과\w* 확인\w*"
    r"|\w+ (?:de )?que tod[oa]s (?:l[oa]s|os) (?:tests|testes|pruebas) pas+[ae][nm])"
    r"(?:[,，、] ?[^,，、]{0,60}(?:用户|用戶|ユーザー|사용자|usu[aá]rio)[^,，、]{0,40})?\W*"
)
_RED_PROSE = re.compile(r"\b(?:must|have to|should|ensure they|expected to) fail\b")
_WRITES_TESTS = re.compile(
    r"write (?:[\w-]+ ){0,4}tests?\b"
    r"|(?:(?:add|create) )?(?:integration|unit|e2e) tests? for"
    r"|(?:(?:add|create) )?contract test\b"
)
_CHANGES_TESTS = re.compile(
    r"(?:write|add|create|update|extend) "
    r"(?:(?:[\w/-]+ ){0,4}tests?\b|\S{0,200}(?:[._](?:test|spec)\.|[`/]test_)\w)"
)
_CHANGES_CODE = re.compile(
    r"(?:implement|add|create|update|fix|remove|replace|refactor|extend|rename|move|modify|change"
    r"|build|enhance|define|set|wire|integrate|migrate|configure|register)\b"
)
_TIDIES_UP = re.compile(r"refactor\b|(?:\S+ ){1,3}(?:doc(?:s|umentation)?|readme|changelog)\b")
_NEW_FOLDER = re.compile(
    r"create (?:an? |the )?(?:\S+ (?:directory|directories|folder)"
    r"|(?:directory|folder):? \S*[/`]\S*)\.?"
)
_FOLDERS = re.compile(r"create (?:\S+ ){0,4}(?:director(?:y|ies)|folders?)\b")
_FOLDER_PATH = re.compile(r"\w/(?![\w.<*(\[])|(?:structure|tree|layout)\b.{0,60}\w/")
_FILE_OR_CONTENT = re.compile(r"\w\.\w{1,10}(?![\w/.])|\b(?:with|containing|and \w+ the|files?)\b")
_CITATION = re.compile(r"\s*[-*] _[^_:：]{1,30}[:：] ?\d+\.\d")
_SPEC_KIT = re.compile(r"\W{0,4}T\d{3}\b")
_CONDUCTOR = re.compile(r"\W{0,4}(?:sub-?)?task:", re.IGNORECASE)
# Only a title with one of these can match a test above, which spares a long plan the rest.
_NOTEWORTHY = re.compile(
    r"test|suite|check|lint|gate|commit|manual|import|fail|red|ruff|mypy|vet|clippy|\(ac\b"
    r"|folder|director|[测測][试試]|テスト|테스트|prueba"
)


def is_task_heading(title: str) -> bool:
    """Return whether the heading starts with "Task 3", in any of the languages above."""
    return _TASK_HEADING.match(title.strip("*_ ")) is not None


def is_numbered_heading(title: str) -> bool:
    """Return whether the heading starts like "Phase 2", "User Story 1" or "3."."""
    return _NUMBERED_HEADING.match(title) is not None


def list_kind(heading: str) -> ListKind | None:
    """Return what the boxes under this heading are, if they are not an agent's tasks."""
    name = re.sub(r"^[\W\d_]+", "", heading).strip("*_:> ").casefold()
    if _MANUAL_LIST.fullmatch(name):
        return "manual"
    # In "5. Verification" the number shows one more group of tasks, as OpenSpec writes them.
    is_numbered_group = name == "verification" and is_numbered_heading(heading)
    return "criteria" if _CRITERIA.fullmatch(name) and not is_numbered_group else None


def caption_kind(line: str) -> ListKind | None:
    """Return `list_kind` for a label on a line of its own: bold, ending in a colon, or a tag."""
    if len(line) >= 100 or not _CAPTION.fullmatch(line):
        return None
    return "dropped" if _has_dropped_name(line) else list_kind(line)


def noteworthy_words(title: str) -> str:
    """Return the title as the tests below take it, or "" if none of them could match."""
    return bare_words(title) if _NOTEWORTHY.search(title.lower()) else ""


def bare_words(title: str) -> str:
    """Return the title in lower case, without its tags, id, emphasis and trailing references."""
    title = title[:600].casefold().replace("**", "")
    lead = _LEAD.match(title)
    return _TRAILING_NOTE.sub("", title[lead.end() if lead else 0 :]).strip()


def orders_work(words: str) -> bool:
    return _WORK_VERB.match(words) is not None


def may_be_doubtful(title: str) -> bool:
    """Return whether one of the next three tests could match, which spares most titles them."""
    return _MAYBE_DOUBTFUL.search(title.lower()) is not None


def needs_a_person(title: str) -> bool:
    """Return whether the title orders a push, a pull request, a deployment or an approval."""
    return _PERSONS_WORK.match(bare_words(title)) is not None


def changes_branch(title: str) -> bool:
    return _NEW_BRANCH.match(bare_words(title)) is not None


def sounds_manual(title: str) -> bool:
    """Return whether the title speaks of a manual check."""
    words = bare_words(title)
    if _MANUAL_BOX.match(words) or _MANUAL_LIST.fullmatch(words):
        return True
    return _SOUNDS_MANUAL.search(title[:600].casefold()) is not None


def says_dropped(title: str) -> bool:
    """Return whether the title is struck out, or has a note such as "(SKIPPED - too slow)"."""
    return _is_struck_out(title) or _DROPPED_NOTE.search(without_code(title[:600])) is not None


def heading_says_dropped(heading: str) -> bool:
    """Return whether the heading is struck out, or is "Out of scope" or the like."""
    if _RULED_OUT_ANYWHERE.search(" ".join(heading.casefold().split())):
        return True
    return _is_struck_out(heading) or _has_dropped_name(heading)


def _is_struck_out(title: str) -> bool:
    if "~" not in title and "<" not in title:
        return False
    without_number = re.sub(r"^\w+ \d+[.:]? ", "", bare_words(title))  # such as "Phase 3: "
    return _STRUCK_OUT.match(without_number) is not None


def _has_dropped_name(text: str) -> bool:
    """Return whether a whole part is such a name: "Phase 4 (deferred)", not "Deferred loading"."""
    parts = _PARTS_OF_A_NAME.split(" ".join(text[:200].casefold().split()))
    return any(_DROPPED_NAME.fullmatch(re.sub(r"^[\W\d_]+|[\W_]+$", "", part)) for part in parts)


def mentions_tests(title: str) -> bool:
    title = title.casefold()
    return re.search(r"(?<![a-z])test", title) is not None or bool(_TESTS_HEADING.search(title))


def sounds_like_checks(title: str) -> bool:
    """Return whether the title says to run the tests, or to see that they pass, and no more."""
    words = bare_words(title)
    if any(each.fullmatch(words) for each in (_CHECK_COMMAND, _CHECKPOINT, _TRANSLATED_CHECKPOINT)):
        return True
    found = re.findall(r"\w+", words)
    is_order = bool({"run", "rerun", "execute", "pass", "passes", "passing", "green"} & set(found))
    return (
        is_order
        and not _CHECK_WORDS.isdisjoint(found)
        and all(word in _CHECK_WORDS or word in _WORDS_AROUND_CHECKS for word in found)
    )


def sounds_like_a_commit(title: str) -> bool:
    return only_commits(bare_words(title))


def only_commits(words: str) -> bool:
    return _COMMIT.match(words) is not None


def is_micro_step(words: str) -> bool:
    """Return whether the box is too small to be a commit. "Import contacts" is a feature."""
    if found := _IMPORT.match(words):
        return found[1] is None or found[1] in sys.stdlib_module_names
    return only_commits(words)


def only_makes_a_folder(words: str) -> bool:
    """Return whether the box makes folders that it names, and names nothing to put in them."""
    if _NEW_FOLDER.fullmatch(words):
        return True
    names_folders = _FOLDERS.match(words) and _FOLDER_PATH.search(words)
    return bool(names_folders) and not _FILE_OR_CONTENT.search(words)


def lists_its_steps(title: str) -> bool:
    """Return whether this is a parent as BMAD and Conductor write them.

    Its boxes make one commit.
    """
    return is_conductor_task(title) or re.search(r"\(AC\b[:\s#]*\d", title) is not None


def cites_requirements(body: list[str]) -> bool:
    """Return whether a line reads like "- _Requirements: 1.2_", as under a task of Kiro's."""
    return any(map(_CITATION.match, body))


def is_conductor_task(title: str) -> bool:
    return _CONDUCTOR.match(title) is not None


def is_spec_kit_task(title: str) -> bool:
    return _SPEC_KIT.match(title) is not None


def leaves_tests_red(words: str, body: list[str]) -> bool:
    """Return whether the title says that its tests fail. Kiro's bug fixes say it in the body."""
    if _RED.match(words):
        return not _ALSO_GREEN.search(words)
    said = " ".join(body).casefold().replace("**", "")
    return _RED_BODY.search(said) is not None and only_writes_tests(words)


def reproduces_a_bug(body: list[str]) -> bool:
    """Return whether this is the first task of a Kiro bug fix. Its tests pass only at the end."""
    return any("unfixed code" in line.casefold() for line in body)


def turns_tests_green(title: str) -> bool:
    return _GREEN.search(title[:600].casefold()) is not None


def only_writes_tests(words: str) -> bool:
    return _WRITES_TESTS.match(words) is not None and not _ALSO_GREEN.search(words)


def only_changes_tests(words: str) -> bool:
    """Return whether the box writes or updates tests, in any words. It need not leave them red."""
    is_found = _CHANGES_TESTS.match(words) or _WRITES_TESTS.match(words)
    return bool(is_found) and not _ALSO_GREEN.search(words)


def changes_code(words: str) -> bool:
    return _CHANGES_CODE.match(words) is not None and not only_changes_tests(words)


def tidies_up(words: str) -> bool:
    """Return whether the box refactors or documents, which follows once the tests pass."""
    return _TIDIES_UP.match(words) is not None


def is_red_section(heading: str, prose: list[str]) -> bool:
    """Return whether the heading, or its text, says that its tests come before the code."""
    heading = heading.casefold()
    if "test" not in heading and "red" not in heading:
        return False
    if re.search(r"\b(?:fix|repair)", heading):
        return False
    return bool(_RED_HEADING.search(heading) or _RED_PROSE.search(" ".join(prose).casefold()))


def heading_names_tests(heading: str) -> bool:
    return _TESTS_HEADING.search(heading.casefold()) is not None and not heading_names_code(heading)


def heading_names_code(heading: str) -> bool:
    """Return whether the heading has the word "implementation", in any of a few languages."""
    return _CODE_HEADING.search(heading.casefold().partition(" (")[0]) is not None
