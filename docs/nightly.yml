# A nightly gate for a scheduler's own repository. Copy it to .github/workflows/, set the
# repository variables SCHEDCHECK_REPOSITORY (owner/name) and SCHEDCHECK_REF (a tag or commit),
# and change the step that builds your scheduler.
name: schedcheck

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  search:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        kubernetes: ["1.33.4", "1.34.3"]
    steps:
      - uses: actions/checkout@v5
      - name: Build the scheduler that schedcheck.toml names
        run: make build

      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.SCHEDCHECK_REPOSITORY }}
          ref: ${{ vars.SCHEDCHECK_REF }}
          path: .schedcheck
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install ./.schedcheck

      # Only for a target with isolate_network: Ubuntu 24.04 denies user namespaces their rights.
      - name: Allow network namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0

      - name: Restore last night's corpus
        uses: actions/cache/restore@v4
        with:
          path: corpus
          key: corpus-${{ matrix.kubernetes }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: corpus-${{ matrix.kubernetes }}-
      - name: Search
        env:
          KUBERNETES: ${{ matrix.kubernetes }}
        run: schedcheck run schedcheck.toml --cluster "local@$KUBERNETES" --budget 30m --corpus corpus --out results

      # A failing night is the one whose corpus and results matter.
      - if: always()
        uses: actions/cache/save@v4
        with:
          path: corpus
          key: corpus-${{ matrix.kubernetes }}-${{ github.run_id }}-${{ github.run_attempt }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: results-${{ matrix.kubernetes }}
          path: results
          overwrite: true

  report:
    needs: search
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.SCHEDCHECK_REPOSITORY }}
          ref: ${{ vars.SCHEDCHECK_REF }}
          path: .schedcheck
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install ./.schedcheck

      - uses: actions/download-artifact@v4
        with:
          pattern: results-*
          path: runs
      - name: Merge
        run: schedcheck report runs/* --out results
      - name: Show the summary
        if: ${{ !cancelled() }}
        run: cat results/report.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: results
          overwrite: true
      - name: Fail if a search failed, even one that left no report to merge
        if: needs.search.result != 'success'
        run: exit 1
