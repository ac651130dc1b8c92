# Copy to .github/workflows/governor.yml. See docs/deploy.md.
# The runner holds no holdout and no ledger, and checks nothing out. It asks the governor's machine.
name: Governor

on:
  # Unlike with pull_request, this file is taken from the default branch, so a pull request cannot rewrite it.
  pull_request_target:
    branches: [main]

permissions:
  contents: read

jobs:
  # Add no `if:` here. A skipped job counts as passed.
  governor:
    runs-on: ubuntu-latest
    environment: governor
    steps:
      - name: Ask the governor
        shell: bash
        env:
          DESTINATION: ${{ vars.GOVERNOR_DESTINATION }}
          KNOWN_HOSTS: ${{ vars.GOVERNOR_KNOWN_HOSTS }}
          SSH_KEY: ${{ secrets.GOVERNOR_SSH_KEY }}
          TOKEN: ${{ github.token }}
        run: |
          : "${DESTINATION:?set GOVERNOR_DESTINATION in the environment governor}"
          : "${KNOWN_HOSTS:?set GOVERNOR_KNOWN_HOSTS in the environment governor}"
          : "${SSH_KEY:?set GOVERNOR_SSH_KEY in the environment governor}"
          umask 077
          cd "$RUNNER_TEMP"
          echo "$SSH_KEY" >key
          echo "$KNOWN_HOSTS" >known_hosts
          # The answer may quote the pull request's code, which must not be taken for a command to the runner.
          echo "::stop-commands::$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')"
          { echo "$TOKEN"; cat "$GITHUB_EVENT_PATH"; } |
            ssh -T -F none -i key -o UserKnownHostsFile=known_hosts -o BatchMode=yes \
              -o ServerAliveInterval=60 "$DESTINATION" 2>&1
