# Takes each issue that the team labels "tui-loop" to a merge request, and follows that. It needs:
#
# - This line in .gitlab-ci.yml:  include: [{local: .gitlab/tui-loop.yml}]
# - The stage `test`, if .gitlab-ci.yml lists its own stages.
# - A pipeline schedule on the default branch. Only that branch's config is trusted.
# - The variable TUI_LOOP_IMAGE: an image with tui-loop, glab, your agent, your project's tools,
#   bubblewrap and socat, on a runner that allows user namespaces.
# - The protected, masked variable GITLAB_TOKEN: a project access token with the role Developer and
#   the scopes api and write_repository. A job's own token cannot open a merge request.
# - The protected, masked variable CLAUDE_CODE_OAUTH_TOKEN, or whatever your agent signs in with.
.tui-loop:
  image: $TUI_LOOP_IMAGE
  variables:
    LABEL: tui-loop
    GIT_DEPTH: "0"
    GIT_STRATEGY: clone
  before_script:
    # The runner puts the job's token in the remote's address, where a check could read it.
    - git remote set-url origin "$CI_PROJECT_URL.git"
    - git config tui-loop.forge gitlab
    - git config credential.helper '!f() { echo username=oauth2; echo "password=$GITLAB_TOKEN"; }; f'

.tui-loop-issue:
  extends: .tui-loop
  timeout: 2h
  script:
    - tui-loop trust --yes
    # 4 means that it waits, and that a later run goes on.
    - tui-loop --issue "$ISSUE" --label="$LABEL" --unattended --follow --max-time 30m || [ $? = 4 ]

tui-loop-list:
  extends: .tui-loop
  rules: &scheduled
    - if: $CI_PIPELINE_SOURCE == "schedule" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - listed=$(tui-loop backlog --label="$LABEL" --follow --max-open 5 --dry-run --json)
    - |
      python3 - "$listed" >tui-loop-issues.yml <<'END'
      import json, sys
      issues = [str(number) for number in json.loads(sys.argv[1])["issues"]]
      job = {"extends": ".tui-loop-issue", "parallel": {"matrix": [{"ISSUE": issues}]}}
      if not issues:
          job = {"script": ["echo No issue is ready."]}
      print(json.dumps({"include": [{"local": ".gitlab/tui-loop.yml"}], "issue": job}))
      END
  artifacts:
    paths: [tui-loop-issues.yml]

tui-loop-issues:
  needs: [tui-loop-list]
  rules: *scheduled
  trigger:
    include:
      - artifact: tui-loop-issues.yml
        job: tui-loop-list
