# Deletes expired clusters, and what cancelled or killed jobs left behind.
name: reap
on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:
permissions:
  contents: read
  id-token: write
concurrency: reap
jobs:
  reap:
    runs-on: ubuntu-latest
    timeout-minutes: 55
    steps:
      - uses: actions/checkout@v4
        with:
          repository: rosebed/rosebed
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
      - run: go install ./cmd/rosebed
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: us-east-1
      - run: rosebed reap --apply
        env:
          ROSA_TOKEN: ${{ secrets.ROSA_TOKEN }}
