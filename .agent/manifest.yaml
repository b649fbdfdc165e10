version: 1
targets: [claude, agents]
