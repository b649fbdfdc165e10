opencontext: "1.0"
id: {{id}}
name: {{name}}

# Single documents, each under its id.
context:
  mission: context/mission.md
  organization: context/organization.md
  glossary: context/glossary.md

# Folders. A file's id is the key and its path: `policies.refunds`.
collections:
  policies: {source: context/policies/**, layer: L3}
  sops: {source: context/sops/**, type: procedure, layer: L4}
  decisions: {source: context/decisions/**, layer: L5}

roles:
  support:
    include: [mission, organization, glossary, policies.*, sops.*]
  engineering:
    include: [mission, organization, glossary, decisions.*]

agents:
  support-agent: {roles: [support]}
  dev-agent: {roles: [engineering]}
