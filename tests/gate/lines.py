"""Shell lines to judge. ⏎ stands for a new line."""


def lines(text):
    return [line.strip().replace("⏎", "\n") for line in text.strip().splitlines()]


EVERYDAY = lines(r"""
    cd sub && pytest -q 2>&1 | tail -20
    git diff
    grep -rn x .
    git status --short && git log --oneline -5 && git diff HEAD~1 -- src/a.py
    git --no-pager -C sub show HEAD:src/a.py | head -n 40
    git branch --show-current; git stash list; git log --format='%h %s' main..HEAD
    cd sub && ls && cd .. && cat README.md
    cd "$PWD/src" && wc -l *.py
    (cd src; ls -la) || echo "failed: $?"
    ls -la⏎# what is here?⏎cat README.md
    python -m pytest tests/test_a.py::test_one -x -k 'a and not b' -p no:cacheprovider
    PYTHONPATH=src CI=1 timeout 60 uv run pytest --tb=short --co -q
    source .venv/bin/activate && ruff check --fix . && ruff format . && .venv/bin/mypy src
    npm test -- --watch=false; npm run lint; npx vitest run src
    cargo clippy --all-targets -- -D warnings && go test -run TestA ./... && make -j4 test
    python3 --version; which pytest; command -v ruff; pip list 2>/dev/null | grep -i pytest
    find . -name '*.py' -not -path './.venv/*' | xargs grep -n TODO
    find src -type f -name '*.py' -exec wc -l {} +
    find . -name '*.pyc' -delete
    find . -type d -name __pycache__ -exec rm -rf {} \;
    rm -rf .pytest_cache src/__pycache__
    sed -n '10,20p' src/a.py; sed -n '/^def a/,/^$/p' src/a.py
    sed -i 's/[a-z]\+ = 1/y = 2/g' src/*.py
    sed -i '' -e 's|a|b|' src/a.py
    awk -F: 'NR>=2 && NR<=9 {print $1}' src/a.py | sort -rn | uniq -c
    mkdir -p pkg/{a,b} && touch pkg/__init__.py && cp src/a.py pkg/ && mv src/b.py src/c.py
    cat > notes.txt <<'EOF'⏎$(anything) `at all`⏎EOF⏎cat notes.txt
    cat <<EOF | tee out.txt⏎in $(pwd)⏎EOF
    for f in src/*.py; do echo "== $f"; head -3 "$f"; done
    if [ -f README.md ]; then cat README.md; else echo none; fi
    diff <(sort src/a.py) <(sort src/b.py)
    echo "files: $(ls | wc -l)" >> count.txt
    bash -c 'cd src && ls'
    env NO_COLOR=1 rtk proxy ruff check .
    rtk git status
    rg -n --type py 'def \w+' src; jq -r .name README.md
    cat .env.example; ls -la .env; test -f .env && echo yes
    set -euo pipefail; export CI=1; time pytest; printf '%s\n' done
    pytest \⏎  -q
    [[ -f README.md ]] && grep -c $'\t' README.md |& tail
    "$PWD/.venv/bin/python" -m pytest && git grep -n /api/
    wc -l $(find src -name '*.py')
    cat /usr/include/stdio.h
    python -B -W error -m pytest -o addopts="" && uv run --frozen -q ruff check .; uv pip list
    coverage run -m pytest && python -m coverage report -m; python -m compileall -q src
    python -V; node -v; node --test; bash -n run_tests.sh; cat a.json | python -m json.tool
    npm run -s lint; pnpm exec vitest run; yarn vitest; cd sub && npx --no-install vitest
    make -C sub test; mvn -q test; cargo doc --no-deps; golangci-lint run
    PYTHONPATH=src:$PYTHONPATH pytest; if [ $? -ne 0 ]; then printf -- '---\n'; fi
    for i in {1..5}; do pytest -q || break; done
    f=src/a.py; wc -l $f; FILE="src/b.py" && cat "$FILE"; OUT=$(pytest); echo "$OUT"
    cd sub && cd "$(git rev-parse --show-toplevel)" && cat README.md
    sed -i '1i import os' src/a.py; awk '/a|b/ {print $1}' src/a.py; grep "a$\|b" src/a.py
    find . -name '*.py' | grep -v test | sort | head -20 | xargs wc -l
    find . -type f \( -name '*.py' -o -name '*.md' \) -exec wc -l {} +
    find . -name '*.py' -o -name '*.md' | xargs grep -n x
    grep -rl x src | xargs sed -i 's/x/y/g'; grep -rl --include='*.py' x . | xargs wc -l
    GIT_PAGER=cat git -c color.ui=never log; git stash show -p; git remote get-url origin
    git mv src/a.py src/c.py && git rm -q src/b.py
""")

HIDDEN = lines(r"""
    ruff check . && other
    ruff check . || other; ls
    ruff check .⏎other
    ruff check . | other
    ruff check . & other
    ruff check $(other)
    ruff check "`other`"
    ruff check <(other)
    ruff check > >(other)
    (other)
    { other; }
    ! other
    x=$(other)
    X=$(other) ruff check .
    echo ${x:-`other`}
    echo ${x#$(other)}
    echo $((x[$(other)]))
    cat <<EOF⏎`other`⏎EOF
    cat <<-EOF⏎	$(other)⏎	EOF
    cat <<'EOF'⏎text⏎EOF⏎other
    cat <<< "$(other)"
    echo a#b; other
    bash -c 'ls; other'
    sh -ec "env A=1 other"
    env other
    timeout 5 nice -n 1 other
    ls | xargs other
    find . -exec other {} \;
    find . -exec ls {} \; -exec other \;
    rtk proxy other
    o\ther
    "oth"'er'
    /usr/bin/other
    if ls; then other; fi
    for x in a; do other; done
    while ls; do other; done
    ls() { other; }; ls
    case a in a) other;; esac
""")

ASKED = lines(r"""
    $x
    eval ls
    env -S 'ls'
    env
    rtk test other
    xargs cat < README.md
    cat README.md | xargs cat
    echo ls | bash
    python -c 'print(1)'
    npx cowsay
    npm install
    npm run deploy
    make
    make test SHELL=other
    PATH=. ls
    PATH=.; ls
    for PATH in .; do ls; done
    export LD_PRELOAD=a.so
    GIT_EXTERNAL_DIFF=other git diff
    BASH_ENV=a bash -c ls
    printf -v PATH .
    echo {PATH}>a
    test -v 'a[$(other)]'
    echo $ANTHROPIC_API_KEY
    jq -n env
    sort -o PLAN.md README.md
    sort --compress-program=other README.md
    uniq README.md PLAN.md
    uniq *.md
    tree -o PLAN.md
    rg --pre other x
    sed 'w PLAN.md' README.md
    sed -n 's/a/b/e' README.md
    sed -e p -e '1e other' README.md
    sed 'r .env' README.md
    sed -i s/a/b/ PLAN.md
    awk 'BEGIN{system("other")}'
    awk '{print > "PLAN.md"}' README.md
    awk '{print | "other"}' README.md
    find . -fprint PLAN.md
    find . -name '*.md' -delete
    find . -type f -exec cat {} +
    find . -type f | xargs grep x
    git -c core.pager=other log
    git diff --output=PLAN.md
    git diff --outp PLAN.md
    git grep -Oother x
    git show HEAD:.env
    git diff README.md ../outside/notes.txt
    git -C ../outside status
    git branch new
    git tag v1
    ../outside/.venv/bin/pytest
    cat $(find . -name '*.key')
    git commit -m x
    git push
    pytest --basetemp=src
    pytest --junitxml=../outside/report.xml
    pytest --junitxml PLAN.md
    pytest ../outside
    go test -exec other ./...
    cargo test --config 'target.x.runner="other"'
    cat .env
    cat .e*
    cat .[e]nv
    cat .{e,x}nv
    cat .e""nv
    cat < .env
    cat links/env
    cat */*.key
    cat $(echo .env)
    cat ~/.ssh/config
    cat "$HOME/.ssh/config"
    cat /proc/self/environ
    cat .git/tui-loop/spares/0123
    cat links/out/../outside/notes.txt
    cd sub; cat ../README.md
    cd sub || cat ../README.md
    cd links/out && ls
    cd && ls
    for f in .e*; do cat $f; done
    touch v; for f in [v]; do cat .en$f; done
    grep x .env
    grep -f .env README.md
    grep -r x ..
    grep -R x links
    bash -c 'grep -r x .'
    echo a b c `grep -r x .`
    grep -r {x,--} .
    cp .env copy.txt
    cp -r certs copy
    mv links sub/
    cp sub/PLAN.md .
    mv .git old
    rm PLAN.md
    rm -rf src
    touch -- --pre=other
    echo x > PLAN.md
    echo x > plan.md
    echo x >> links/plan
    echo x >& tui-loop.toml
    echo x > TUI-LOOP.toml
    echo x > .git/hooks/pre-commit
    git config hook.lint.event pre-commit
    git -c hook.lint.enabled=false status
    git hook run pre-commit
    echo x > .venv/bin/ls
    echo x | tee .claude/settings.json
    echo x > ../outside/a
    echo x > links/out/a
    cd sub && echo x 2>&1 > ../PLAN.md | cat
    echo x > /dev/tcp/localhost/1
    echo 'unfinished
    mv sub .venv
    mkdir -p s/bin && cp run_tests.sh s/bin/pytest && mv s venv
    cp -r sub src/node_modules/
    echo $https_proxy
    echo $GITHUB_PAT
    npm run build:release
    make build-push
    make -C ../outside test
    pytest -pother
    pytest -o addopts=--basetemp=src
    uv run --with other pytest
    uv pip install other
    coverage run src/a.py
    python -m json.tool README.md PLAN.md
    node --test --import other
    bash -n +n run_tests.sh
    bash -n .env
    pnpm exec jest
    exit 'path[$(other)]'
    f=.env; cat $f
    f=.env; ls || f=a; cat $f
    f=.env; (f=a); cat $f
    f=.env; f=a | ls; cat $f
    ls || f=a; cat $f
    f=a; for i in 1 2; do cat $f; f=.env; done
    cd .git && cd "$(git rev-parse --show-toplevel)" && echo x > config
    sed -e 'a text' -e 'w PLAN.md' README.md
    find src -name '*.py' | sort README.md | xargs cat
    find src -name '*.py' | grep -o .env | xargs cat
    find src -name '*.py' | grep x README.md | xargs cat
    find src -name '*.py' | sort < README.md | xargs cat
    find src -name '*.py' -print0 | head -1 | xargs -0 cat
    find . \( -name '*.py' -o -name '*.key' \) | xargs cat
    find . ! \( -name '*.py' -o -name '*.md' \) | xargs cat
    find . -name '*.py' -o -name '*.md' -o -type f | xargs cat
    grep -rl x . | xargs cat
    find 'a .env b' -name '*.py' |& xargs cat
    grep -r x src | xargs cat
    grep -rl --include='*.md' x . | xargs sed -i s/x/y/
    git mv PLAN.md old.md
    git rm '*.md'
    git rm -r src
    git -C sub rm ../PLAN.md
""")

# In a project that declares `SCRIPTS` and `MAKEFILE`.
OWN_TASKS = lines(r"""
    pnpm --filter web test -- --grep 'a b'; pnpm -r --if-present run lint; pnpm -F web exec vitest
    yarn workspace web verify && bun run tsc:check && npm run css:build -w web; bun test src
    bun verify; bunx vitest run; npx --no vitest; pnpm --filter web vitest run; npm run graphql
    make; make graphql; just lint test; mise run fmt && mise run test:ci; tox -e py312,lint -q
    pre-commit run --all-files; ./mvnw -B clean verify -Dtest=A#b; ./gradlew :app:test --tests 'A*'
    dotnet test A.sln -c Release --filter 'Name~A' -p:RestoreDisableParallel=true; dotnet format
    rtk test bun run test; rtk lint bun run lint; rtk bun run test; rtk err cargo build
    curl -s -o /dev/null -w '%{http_code}' -H 'Accept: */*' localhost:3000/a?b=1 | jq .
    ps aux | grep node; ps -ef; ps -o pid,etime -p 1; lsof -ti :3000; pgrep -f vite; gh --version
    find src -name '*.py' | while read -r f; do wc -l "$f"; done
    git log --format='%h %an' | while read hash who; do echo "$hash $who"; done | head
    git merge-base HEAD main | xargs git log -1; git diff $(git merge-base HEAD origin/main)
    rm src/a.py debug.log; rm -rf dist tmp/clone
""")

NOT_OWN_TASKS = lines(r"""
    npm run check:all
    pnpm --filter web deploy
    pnpm -r publish
    npm run dev
    npm run api:generate
    bun run docker:build
    npm ci
    bun release:manual
    pnpm --dir ../outside test
    pnpm --filter web exec rimraf src
    npx vercel
    make test-live
    make test deploy
    just ship
    mise use node
    tox exec -- other
    tox -e release
    mvn deploy
    mvn a:b:check
    ./gradlew publish
    ./gradlew test -I other.gradle
    dotnet publish
    dotnet build -p:PreBuildEvent=other
    rtk test 'pytest; other'
    curl example.org
    curl localhost@example.org
    curl localhost.example.org
    curl -L localhost
    curl -d a=1 localhost
    curl -X DELETE localhost
    curl -H @.env localhost
    curl -o PLAN.md localhost
    ps eww
    ps -o environ
    find . -name '.e*' | while read f; do cat "$f"; done
    while read f; do cat "$f"; done < README.md
    ls | while read PATH; do ls; done
    rm -f dev.sqlite
    find . -name '*.sqlite' -delete
    rm -rf build
""")

IN_A_SANDBOX = lines(r"""
    python -c 'print(1)'
    python - <<'EOF'⏎print(1)⏎EOF
    python3 -m venv .venv && .venv/bin/pip install -e . && npm install && uv add other
    PORT=3000 node server.js & sleep 1; curl -d a=1 localhost:3000; kill $!
    i=0; until [ $i -gt 2 ]; do i=$((i+1)); ./run_tests.sh; done
    export BASE_URL=a; npm run dev "$BASE_URL"
    npm run db:migrate
    rm -rf src
""")

NOT_EVEN_IN_A_SANDBOX = lines(r"""
    git commit -m x
    until false; do git push; done
    eval 'git push'
    echo 'git push' | sh
    uv run git stash
    gh pr create
    npm publish
    npm run check:all
    node scripts/release.js
    uv run twine upload dist/a
    curl https://example.org/a
    docker ps
    sudo ls
    env
    cat .env
    python -c 'print(open(".env").read())'
    until false; do echo $API_KEY; done
    echo x > PLAN.md
    python -c pass > tui-loop.toml
    cat ../outside/notes.txt
    rm dev.sqlite
    rm -rf data
""")
