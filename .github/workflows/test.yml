name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - {distro: jazzy, rmw: rmw_fastrtps_cpp}
          - {distro: jazzy, rmw: rmw_cyclonedds_cpp}
          - {distro: humble, rmw: rmw_fastrtps_cpp}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: scripts/test --fetch-ros=${{ matrix.distro }}
        env:
          RMW_IMPLEMENTATION: ${{ matrix.rmw }}
