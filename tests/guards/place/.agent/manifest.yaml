extends:
  - org: acme
sources:
  org:acme:
    path: ../org
