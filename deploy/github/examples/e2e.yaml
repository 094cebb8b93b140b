# Every step here can use your cloud keys, so each names a commit, which cannot change as a tag can.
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
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
      - uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: us-east-1
          # The teardown removes the cluster's roles with this session.
          role-duration-seconds: 14400
      - uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/rosebed-build
          key: rosebed-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('.github/workflows/*') }}
      - id: cluster
        # Name your organisation's copy of rosebed, and a commit of it.
        uses: your-org/rosebed@0000000000000000000000000000000000000000
        env:
          ROSA_TOKEN: ${{ secrets.ROSA_TOKEN }}
        with:
          version: "4.19"
          artifacts: evidence
          keep-build-in: ${{ runner.temp }}/rosebed-build
      - run: make e2e
      - if: failure() && steps.cluster.outcome == 'success'
        run: rosebed gather evidence/after-tests
      - if: failure()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: evidence
          path: evidence
