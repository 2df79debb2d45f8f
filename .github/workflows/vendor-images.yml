name: Vendor images
on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:
permissions:
  contents: read

jobs:
  bake:
    uses: ./.github/workflows/bake.yml
    with:
      components: '["calico-bgp", "cilium"]'
