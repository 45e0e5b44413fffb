name: oloproof

on:
  pull_request:
  # A run on the default branch fills the cache that pull requests start from.
  push:
    branches: __BRANCHES__

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install oloproof
        run: __INSTALL__

      # Install your application's own dependencies here, such as: pip install -e .

      - name: Restore earlier results
        uses: actions/cache/restore@v4
        with:
          path: __STORE__
          key: oloproof-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: oloproof-

      - name: Say that a fork has no secrets
        if: github.event.pull_request.head.repo.fork
        run: >-
          echo "::notice::This pull request comes from a fork, which gets no secrets. If a stale
          case or judge needs an API key, the gate stops with exit 2: push the branch to this
          repository to run it."

      - name: Build and decide
        working-directory: __FOLDER__
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          HEAD_SHA: ${{ github.event.pull_request.head.sha }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          options=(--markdown "$GITHUB_STEP_SUMMARY")
          # A pull request is checked out merged into its base branch as that stands now, which
          # may be newer than base.sha. The merge's first parent differs by the pull request alone.
          if [ -n "$BASE" ] && [ "$(git rev-parse HEAD)" != "${HEAD_SHA:-}" ] &&
            git rev-parse --quiet --verify HEAD^2 >/dev/null; then
            BASE=$(git rev-parse HEAD^1)
          fi
          if [ -z "$BASE" ]; then
            echo "This is no pull request, so only release.yaml is decided."
          elif git cat-file -e "$BASE:./oloproof.yaml" 2>/dev/null; then
            options+=(--baseline "git:$BASE")
          elif git diff --name-only --no-renames --diff-filter=D "$BASE" HEAD -- ':/*oloproof.yaml' |
            grep -q .; then
            echo "::error::The suite has moved, so it cannot be compared with the base. Move it" \
              "in a pull request that changes nothing else, and merge that one by hand."
            exit 2
          else
            echo "::notice::The base has no suite yet, so only release.yaml is decided."
          fi
          oloproof run "${options[@]}"

      # These two run even when the gate blocks: its calls have been paid for.
      - name: Drop old results
        if: always()
        working-directory: __FOLDER__
        run: oloproof clean --keep 20

      - name: Save the results
        if: always()
        uses: actions/cache/save@v4
        with:
          path: __STORE__
          key: oloproof-${{ github.run_id }}-${{ github.run_attempt }}
