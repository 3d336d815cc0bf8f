# Vérifié: every key of version 1.
version: 1
commands:
  test: [go, test, ./...]
  vet: go vet ./...
  odd: [sleep, 010, 1.10, true, null, ~, "", 'a b', --, -x, 0x1F]
  lint: &slow
    run: [golangci-lint, run]
    timeout: 5m
  web:
    <<: *slow
    run:
      - npm
      - test
    dir: ./web/
    env: {CI: 1}
network:
  allow: [API.github.com, "127.0.0.1:8080", "[::1]:80"]
approvers:
  lead: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPsrIW7AznbpkwIcQ4mtrixUHXmBMKBYqMYc1oZD+A0v lead@example.com
paths:
  tests: ["@tests", "fixtures/**"]
