# For GitHub Actions, as .github/workflows/prod.yml. The runner needs slipway, gh and a way to the cluster.
# apply refuses a plan that another build of slipway made, so keep one version on all runners.
name: prod
on:
  pull_request:
  push: {branches: [main]}
  schedule: [{cron: "17 3 * * *"}]
permissions: {contents: read}
env:
  SLIPWAY_USER: ${{ github.actor }}
  GH_TOKEN: ${{ github.token }}

jobs:
  # This needs no secret and no cluster.
  validate:
    if: github.event_name == 'pull_request'
    runs-on: [self-hosted]
    steps:
      - uses: actions/checkout@v4
      - run: slipway validate -f base.yaml -f staging.yaml --without-secrets
      - run: slipway validate -f base.yaml -f prod.yaml --without-secrets

  # This reads the secrets and the cluster for a spec that is not merged yet. Have a reviewer approve the environment.
  plan:
    needs: validate
    runs-on: [self-hosted]
    environment: prod-plan
    permissions: {contents: read, pull-requests: write}
    steps:
      - uses: actions/checkout@v4
      - run: slipway plan -f base.yaml -f prod.yaml -o markdown --out plan.json > plan.md
        env: {MONITOR_TOKEN: "${{ secrets.MONITOR_TOKEN }}"}
      - uses: actions/upload-artifact@v4
        with: {name: plan, path: plan.json, overwrite: true}
      - run: gh pr comment "$NUMBER" --body-file plan.md
        env: {NUMBER: "${{ github.event.number }}"}

  # This refuses if the spec, a secret or the cluster has moved on since the review.
  apply:
    if: github.event_name == 'push'
    runs-on: [self-hosted]
    environment: prod
    concurrency: prod
    permissions: {contents: read, actions: read, pull-requests: read}
    steps:
      - uses: actions/checkout@v4
      - name: Fetch the plan of the merged pull request
        run: |
          head=$(gh api "repos/$GITHUB_REPOSITORY/commits/$GITHUB_SHA/pulls" --jq '.[0].head.sha // error("no pull request")')
          run=$(gh run list --workflow "$GITHUB_WORKFLOW" --event pull_request --commit "$head" --status success --json databaseId --jq '.[0].databaseId')
          gh run download "$run" --name plan
      - run: slipway apply -f base.yaml -f prod.yaml --plan plan.json --yes
        env: {MONITOR_TOKEN: "${{ secrets.MONITOR_TOKEN }}"}

  # This fails if the cluster is not as main has it, or needs a look.
  drift:
    if: github.event_name == 'schedule'
    runs-on: [self-hosted]
    environment: prod
    steps:
      - uses: actions/checkout@v4
      - run: slipway plan -f base.yaml -f prod.yaml --detailed-exitcode
        env: {MONITOR_TOKEN: "${{ secrets.MONITOR_TOKEN }}"}
      - if: ${{ !cancelled() }}
        run: slipway status -f base.yaml -f prod.yaml --exit-code
