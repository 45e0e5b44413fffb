name: oloproof

on:
  pull_request:
  # A run on the default branch fills the cache that pull requests start from.
  push:
    branches: __BRANCHES__
  # For the `drift` job at the end:
  # schedule:
  #   - cron: "17 5 * * 1"

permissions:
  contents: read

jobs:
  gate:
    if: github.event_name != 'schedule'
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
        uses: actions/cache/restore@v5
        with:
          path: "**/.oloproof"
          key: oloproof-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: oloproof-

      - name: Build and decide
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          HEAD_SHA: ${{ github.event.pull_request.head.sha }}
#team     # Pull requests get credentials that can only read the team's cache.
#team     __READ_CREDENTIALS__
          NO_SECRETS: ${{ github.actor == 'dependabot[bot]' || github.event.pull_request.head.repo.fork }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          options=(--markdown "$GITHUB_STEP_SUMMARY")
          if [ "${NO_SECRETS:-}" = true ]; then
            echo "::notice::Dependabot and forks get no secrets, so only stored model calls are" \
              "used. If a request has changed, push the branch to this repository yourself."
            options+=(--replay-only)
          fi
          # A pull request is checked out merged into its base branch as that stands now, which
          # may be newer than base.sha. The merge's first parent differs by the pull request alone.
          if [ -n "$BASE" ] && [ "$(git rev-parse HEAD)" != "${HEAD_SHA:-}" ] &&
            git rev-parse --quiet --verify HEAD^2 >/dev/null; then
            BASE=$(git rev-parse HEAD^1)
          fi
          if [ -z "$BASE" ]; then
            echo "This is no pull request, so only release.yaml is decided."
          else
            options+=(--baseline "git:$BASE")
          fi
          oloproof run --all "${options[@]}"

      # These run even when the gate blocks: its calls have been paid for.
      - name: Drop old results
        if: always()
        run: oloproof clean --all --keep 20

#team - name: Share the results with the team
#team   if: always() && github.event_name == 'push'
#team   env:
#team     # Whoever can write to the cache can forge a result. Keep these in an environment that
#team     # only the default branch may use.
#team     __WRITE_CREDENTIALS__
#team   run: |
#team     oloproof cache prune --all --days 30
#team     oloproof cache push --all
#team
      - name: Save the results
        if: always()
        uses: actions/cache/save@v5
        with:
          path: "**/.oloproof"
          key: oloproof-${{ github.run_id }}-${{ github.run_attempt }}

  # A provider can change a model and keep its name, which no stored result would show. This job
  # samples every case anew, and compares that with the stored answers by compare.yaml. It pays for
  # the whole suite each time. To use it, uncomment it and the schedule at the top.
  # drift:
  #   if: github.event_name == 'schedule'
  #   runs-on: ubuntu-latest
  #   steps:
  #     - uses: actions/checkout@v5
  #       with:
  #         persist-credentials: false
  #     - uses: actions/setup-python@v6
  #       with:
  #         python-version: "3.12"
  #     - name: Install oloproof
  #       run: __INSTALL__
  #     # Install your application's own dependencies here too.
  #     - name: Restore earlier results
  #       uses: actions/cache/restore@v5
  #       with:
  #         path: "**/.oloproof"
  #         key: oloproof-${{ github.run_id }}-${{ github.run_attempt }}
  #         restore-keys: oloproof-
  #         # With no stored answers, both sides would be sampled today and no drift could show.
  #         fail-on-cache-miss: true
  #     - name: Sample anew and compare
  #       env:
  #         OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
  #         ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
  #       run: oloproof run --all --fresh --baseline git:HEAD --markdown "$GITHUB_STEP_SUMMARY"
