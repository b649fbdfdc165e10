template_id: typescript
version: "1.0.0"
display_name: TypeScript
description: First rules for the code and the tests of a TypeScript project.

detect_signals:
  required:
    - {type: file_exists, path: package.json}
  boosters:
    - {type: file_exists, path: tsconfig.json, weight: 40}
    - {type: dir_exists, path: src, weight: 11}
  confidence_thresholds: {high: 50, medium: 10}

placeholders:
  code: {detect_strategy: first_match, candidates: [src, app, lib], ambiguity_policy: first}
  tests: {detect_strategy: first_match, candidates: [tests, test, __tests__], ambiguity_policy: first}

seed_documents:
  - {doc_id: typescript-code, title: Writing TypeScript here, kind: guideline, file: code.md}
  - {doc_id: typescript-tests, title: Testing TypeScript here, kind: guideline, file: tests.md}

seed_layer_rules:
  - {layer_name: code, path_pattern: "{{code}}/**"}
  - {layer_name: tests, path_pattern: "{{tests}}/**"}

seed_edges:
  - {source_type: path, source_value: "**/*.{ts,tsx}", target_doc_id: typescript-code}
  - source_type: layer
    source_value: tests
    target_doc_id: typescript-tests
    when: {placeholder: tests, operator: is_not_null}
  - {source_type: command, source_value: review, target_doc_id: typescript-tests}
