# The profile of the templates here. Packer's builder has booted the disk, so it has an identity to lose.
schema: 1
generalize: true
