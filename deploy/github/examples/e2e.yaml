name: e2e
on: pull_request
permissions:
  contents: read
  id-token: write
jobs:
  e2e:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: us-east-1
          # The teardown needs these credentials too, so they must outlast the job.
          role-duration-seconds: 14400
      - id: cluster
        uses: rosebed/rosebed@main
        env:
          ROSA_TOKEN: ${{ secrets.ROSA_TOKEN }}
        with:
          version: "4.19"
          subnets: ${{ vars.SUBNETS }}
          artifacts: evidence
      - run: make e2e
      - if: failure() && steps.cluster.outcome == 'success'
        run: rosebed gather evidence/after-tests
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: evidence
          path: evidence
