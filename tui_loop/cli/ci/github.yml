# Takes each issue that the team labels "tui-loop" to a pull request, and follows that. It needs:
#
# - The variable TUI_LOOP_PACKAGE: what pipx installs tui-loop from, such as git+URL@COMMIT.
# - The secret TUI_LOOP_TOKEN: a fine-grained token that may write contents, issues and pull
#   requests, and read actions and commit statuses. To push a change to a workflow, it must also
#   write workflows. CI does not start by itself on what the workflow's own token pushes.
# - The secret CLAUDE_CODE_OAUTH_TOKEN, or whatever your agent signs in with.
#
# Both events run on the default branch, so only its config is trusted. Add none that does not.
name: tui-loop
on:
  issues:
    types: [labeled]
  schedule:
    - cron: "17 * * * *"
permissions:
  contents: read
env:
  LABEL: tui-loop
jobs:
  list:
    runs-on: ubuntu-latest
    outputs:
      issues: ${{ steps.list.outputs.issues }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: list
        uses: ./.github/actions/tui-loop
        with:
          token: ${{ secrets.TUI_LOOP_TOKEN }}
          package: ${{ vars.TUI_LOOP_PACKAGE }}
          label: ${{ env.LABEL }}
          options: --follow --max-open 5
  issue:
    needs: list
    if: needs.list.outputs.issues != '[]'
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        issue: ${{ fromJSON(needs.list.outputs.issues) }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/tui-loop
        env:
          CLAUDE_CODE_OAUTH_TOKEN: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
        with:
          token: ${{ secrets.TUI_LOOP_TOKEN }}
          package: ${{ vars.TUI_LOOP_PACKAGE }}
          label: ${{ env.LABEL }}
          issue: ${{ matrix.issue }}
          options: --follow --max-time 30m
