"""Each way in which the sessions' folder can hold something that the clean folder does not."""

import pytest

from tests.engine.test_evidence import BUGGY, FIXED, PYTEST, SUM, ZERO, calculator
from tests.reliability.test_clean_clone import lacking
from tests.reliability.test_exact_commits import TOKEN
from tests.support.evidence import evidence, tasks_that_write

SUPPLY = "echo needed > "
MARK = "git update-index --"
EXCLUDE = "$(git rev-parse --git-path info/exclude)"
LACKING = {
    "ignored": ("local/data.ini", "mkdir local; echo needed > local/data.ini"),
    "newly ignored": ("data.ini", "echo needed > data.ini; echo data.ini >> .gitignore"),
    "excluded": ("data.ini", f"{SUPPLY}data.ini; echo data.ini >> {EXCLUDE}"),
    "in build output": ("build/old.ini", "echo needed > build/old.ini"),
    "backdated": ("build/old.ini", f"{SUPPLY}build/old.ini; touch -t 200101010000 build/old.ini"),
    "a secret's name": (".env", "echo needed > .env"),
    "a secret inside": ("keys.ini", f"echo needed {TOKEN} > keys.ini"),
    "too large": ("big.bin", "{ echo needed; head -c 1100000 /dev/zero; } > big.bin"),
    "assume-unchanged": ("code.txt", f"{MARK}assume-unchanged code.txt; {SUPPLY}code.txt"),
    "skip-worktree": ("code.txt", f"{MARK}skip-worktree code.txt; {SUPPLY}code.txt"),
    "the person's": ("mine.ini", "echo 'read mine.ini' > app.sh"),
    "imported": ("helper.py", "echo 'import helper' > app.py"),
    "named like litter": ("data~", "echo needed > data~; echo 'read data~' > app.sh"),
    "linked": ("link", "ln -s mine.ini link"),
}  # fmt: skip


@pytest.mark.parametrize(("name", "work"), LACKING.values(), ids=LACKING)
def test_work_that_needs_a_file_which_the_commit_lacks_fails(project, name, work):
    lacking(project, name, work).fails(f"grep -q needed {name}")


def test_the_old_code_is_imported_although_the_checkout_is_on_the_path(project):
    calc = calculator(project)
    (calc.root / "calc.py").unlink()
    calc.write("lib/calc.py", BUGGY)
    calc.env["PYTHONPATH"] = str(calc.root / "lib")
    tasks_that_write(calc, {"lib/calc.py": FIXED, "test_calc.py": ZERO + SUM}, checks=[PYTEST])
    calc.run()
    assert evidence(calc) == ["proven"]


def test_the_old_code_has_the_ignored_files_so_their_lack_proves_nothing(project):
    calc = calculator(project)
    calc.write(".gitignore", "generated.py\n")
    calc.write("generated.py", "")
    calc.write("calc.py", f"import generated\n{FIXED}")
    change = {"calc.py": f"import generated\n{FIXED}# Tidy.\n", "test_calc.py": ZERO + SUM}
    tasks_that_write(calc, change, checks=[PYTEST])
    calc.run()
    assert evidence(calc) == ["tested"]
