name: tui-loop
description: Takes a labelled issue to a pull request, or lists the issues that are ready for that.
inputs:
  token:
    description: It pushes, opens the pull request and comments. No session or check gets it.
    required: true
  label:
    description: The label with which the team hands an issue over.
    required: true
  issue:
    description: The issue's number. With none, the issues are only listed.
    default: ""
  options:
    description: More flags for tui-loop, separated by spaces.
    default: ""
  package:
    description: What pipx installs tui-loop from. By default, the repository that has this action.
    default: ""
  agent:
    description: The npm package of the agent's CLI.
    default: "@anthropic-ai/claude-code"
outputs:
  issues:
    description: The numbers of the issues that are ready, as a JSON list.
    value: ${{ steps.run.outputs.issues }}
runs:
  using: composite
  steps:
    - name: Install tui-loop, the agent and the sandbox, unless the runner has tui-loop
      shell: bash
      env:
        PACKAGE: ${{ inputs.package || github.action_path }}
        AGENT: ${{ inputs.agent }}
        ISSUE: ${{ inputs.issue }}
      run: |
        if command -v tui-loop >/dev/null; then exit 0; fi
        pipx install "$PACKAGE"
        if [ -z "$ISSUE" ]; then exit 0; fi
        npm install --global "$AGENT"
        sudo apt-get update -qq
        sudo apt-get install -y -qq bubblewrap socat
        # Ubuntu forbids the namespaces that the sandbox needs.
        sudo sysctl -qe kernel.apparmor_restrict_unprivileged_userns=0
    - name: Run tui-loop
      id: run
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        GH_ENTERPRISE_TOKEN: ${{ inputs.token }}
        LABEL: ${{ inputs.label }}
        ISSUE: ${{ inputs.issue }}
        OPTIONS: ${{ inputs.options }}
      run: |
        git config tui-loop.forge github
        git config credential.helper '!gh auth git-credential'
        exec </dev/null # nobody is there, even if the runner has a terminal
        read -ra options <<<"$OPTIONS"
        if [ -z "$ISSUE" ]; then
          listed=$(tui-loop backlog --label="$LABEL" "${options[@]}" --dry-run --json)
          issues=$(python3 -c 'import json, sys; print(json.loads(sys.argv[1])["issues"])' "$listed")
          echo "issues=$issues" >>"$GITHUB_OUTPUT"
          exit 0
        fi
        tui-loop trust --yes
        # 4 means that it waits, and that a later run goes on.
        tui-loop --issue "$ISSUE" --label="$LABEL" --unattended "${options[@]}" || [ $? = 4 ]
